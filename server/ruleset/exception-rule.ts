// Warns whoever applies a RuleException that will not do what they meant.
import { z } from "zod";
import type { Where } from "../config/where.ts";
import type { RuleDescription } from "../engine/active-rule.ts";
import { hasExpired, RULE_EXCEPTIONS, ruleExceptionSchema, type RuleException } from "../engine/exception.ts";
import { apiVersionOf } from "../kube/object.ts";
import { defineRule } from "../rules/define.ts";
import type { Rule, Violation } from "../rules/rule.ts";
import { valueAt } from "../support/json.ts";
import { didYouMean } from "../support/text.ts";
import { kindsCovering, remedyForKind } from "./where-kinds.ts";
import { isOpenToTenants } from "./where-tenants.ts";

export interface KnownRules {
  /** Of every rule, whether it is on or off. */
  names: readonly string[];
  active: readonly RuleDescription[];
}

const NAME = "rule-exception";

/** `known` is asked on each call, since rules can come and go while a replica serves. */
export function exceptionRule(known: () => KnownRules): Rule {
  return defineRule<RuleException>({
    name: NAME,
    match: [RULE_EXCEPTIONS],
    mode: "warn",
    ratchet: false,
    excusable: false,
    validate(exception) {
      const parsed = ruleExceptionSchema.safeParse(exception);
      if (!parsed.success) return parsed.error.issues.map((issue) => malformed(exception, issue));
      const { rules, where = {}, expires } = parsed.data.spec;
      const { names, active } = known();
      const named = rules.map((item) => active.filter(({ name }) => name === item.split("/")[0]));
      return [
        ...rules.flatMap((item, index) => problemWithRule(item, `spec.rules[${index}]`, names, named[index]?.[0])),
        // Which kinds a rule would judge is not known while it is off.
        ...(named.every((each) => each.length > 0) ? problemsWithKinds(where, named.flat()) : []),
        ...(hasExpired(expires) ? [{ ...EXPIRED, value: expires }] : []),
        ...(isOpenToTenants(where) ? [TOO_WIDE] : []),
      ];
    },
    probe: {
      object: {
        apiVersion: apiVersionOf(RULE_EXCEPTIONS),
        kind: RULE_EXCEPTIONS.kind,
        spec: { rules: ["gatehouse-probe"], where: { names: ["gatehouse-probe"] }, reason: "A probe" },
      },
    },
  });
}

const EXPIRED = {
  code: "expired",
  field: "spec.expires",
  message: "This time has passed, so the exception excuses nothing.",
  remedy: "Give a later time, or delete the exception.",
};

const TOO_WIDE = {
  code: "too-wide",
  field: "spec.where",
  message: "Any tenant can match this exception, since tenants choose their objects' names and labels.",
  remedy: "Add namespaces, namespaceLabels, users, groups or roles that leave other tenants out.",
};

function malformed(exception: RuleException, { path, message }: z.core.$ZodIssue): Violation {
  return {
    code: "malformed",
    field: z.core.toDotPath(path),
    value: valueAt(exception, path.map(String)),
    message: `The whole exception excuses nothing: ${message}.`,
    remedy: "Correct this field.",
  };
}

function problemWithRule(item: string, field: string, names: readonly string[], rule?: RuleDescription): Violation[] {
  const [name = "", ...rest] = item.split("/");
  const problem = (code: string, message: string, remedy: string) => [{ code, field, value: item, message, remedy }];
  if (name === NAME || rule?.excusable === false) {
    return problem("inexcusable", "No exception can excuse this rule.", "Remove it.");
  }
  // A policy's rule, which may be applied later.
  if (name.includes(":")) return [];
  if (!names.includes(name)) return problem("unknown-rule", "There is no such rule.", didYouMean(name, names));
  if (rule?.phase === "mutate" && rule.variants.every(({ mode }) => mode === "enforce" || mode === "off")) {
    return problem("mutator", "An exception does not stop a mutator.", "Turn it off with an override in the Config.");
  }
  const code = rest.join("/");
  if (rest.length === 0 || !rule?.codes || rule.codes.includes(code)) return [];
  return problem("unknown-code", "The rule has no such code.", didYouMean(code, rule.codes));
}

function problemsWithKinds({ kinds = [] }: Where, rules: readonly RuleDescription[]): Violation[] {
  const resources = rules.map(({ resource }) => resource);
  const judged = new Set(resources.flatMap(({ kind }) => kindsCovering(kind)));
  return kinds.flatMap((kind, index) => {
    if (judged.has(kind)) return [];
    const [field, remedy] = [`spec.where.kinds[${index}]`, remedyForKind(kind, resources)];
    return { code: "unknown-kind", field, value: kind, message: "None of these rules judges such a kind.", remedy };
  });
}
