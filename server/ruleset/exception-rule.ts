import { RULE_EXCEPTIONS, type RuleException } from "../engine/exception.ts";
import { apiVersionOf } from "../kube/object.ts";
import { defineRule } from "../rules/define.ts";
import type { Rule, Violation } from "../rules/rule.ts";
import { didYouMean } from "../support/text.ts";

/** Warns whoever applies a RuleException that will not do what they meant. */
export function exceptionRule(known: readonly string[], inexcusable: readonly string[]): Rule {
  function problemWith(item: string, index: number): Violation[] {
    const [name = ""] = item.split("/");
    const at = { field: `spec.rules[${index}]`, value: item };
    if (inexcusable.includes(name)) {
      return [{ ...at, code: "inexcusable", message: "No exception can excuse this rule.", remedy: "Remove it." }];
    }
    if (known.includes(name)) return [];
    return [{ ...at, code: "unknown-rule", message: "There is no such rule.", remedy: didYouMean(name, known) }];
  }

  return defineRule<RuleException>({
    name: "rule-exception",
    match: [RULE_EXCEPTIONS],
    mode: "warn",
    ratchet: false,
    excusable: false,
    validate({ spec }) {
      const { namespaces, namespaceLabels, users, groups } = spec?.where ?? {};
      const tooWide = {
        code: "too-wide",
        field: "spec.where",
        message: "Any tenant can match this exception, since tenants choose their objects' names and labels.",
        remedy: "Add namespaces, namespaceLabels, users or groups.",
      };
      const isNarrow = namespaces ?? namespaceLabels ?? users ?? groups;
      return [...(spec?.rules ?? []).flatMap(problemWith), ...(isNarrow ? [] : [tooWide])];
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
