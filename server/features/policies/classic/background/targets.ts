// A rule's `mutate` with `targets`: the patch is for those, and the write is only its trigger.
import { z } from "zod";
import type { RawObject, Resource } from "../../../../kube/object.ts";
import { selects } from "../../../../kube/selectors.ts";
import type { Path } from "../../../../manifests/yaml.ts";
import { fieldsOf } from "../../../../support/json.ts";
import { collectionOf, kindNamed, type Changed, type Mutating, type Touched } from "../../background.ts";
import { selector, some } from "../../cel/schemas.ts";
import { fieldError, parseFields } from "../../field-errors.ts";
import { SKIP, type CompileBody, type PolicyCompilation } from "../body.ts";
import type { Call } from "../call.ts";
import { compileGate } from "../loops.ts";
import { compileMutation } from "../mutate/body.ts";
import { context, fields } from "../schema.ts";
import type { Scope } from "../scope.ts";
import { compileTemplate } from "../variables.ts";
import { hasWildcard, matchesWildcard } from "../wildcard.ts";
import { compileField, phaseOf, requirePlainKind, triggersOf } from "./trigger.ts";

const text = z.string().optional();

const target = fields({
  apiVersion: text,
  kind: text,
  name: text,
  namespace: text,
  uid: text,
  selector,
  context,
  preconditions: z.unknown().optional(),
});

/** The subresources that a target may name. Each takes the whole object as its body. */
const SUBRESOURCES = ["status", "resize", "ephemeralcontainers"];

export const compileTargets: CompileBody = (rule, ruleAt, compilation) => {
  const { mutate = {} } = rule;
  const at = [...ruleAt, "mutate"];
  const written = parseFields(some(target), mutate.targets, [...at, "targets"], compilation.errors);
  if (!written) return [];
  const mutation = compileMutation(mutate, at, compilation);
  const targets = written.map((one, index) => compileTarget(one, [...at, "targets", index], compilation));
  const background: Mutating = {
    does: "mutate",
    ...triggersOf(rule, compilation),
    onExisting: mutate.mutateExistingOnPolicyUpdate ?? compilation.spec.mutateExistingOnPolicyUpdate ?? false,
    writes: targets.map(({ touched }) => touched),
    ignoresTrigger: !rule.context?.length && !mutate.foreach && !/\{\{|"context":/.test(JSON.stringify(mutate)),
  };

  function run(call: Call, outer: Scope) {
    const changed = targets.flatMap(({ find, enter, touched: { subresource } }) =>
      find(call, outer).flatMap((before): Changed[] => {
        const scope = enter(call, outer.withValues({ target: before }));
        const after = scope ? mutation(call, scope, before) : before;
        return after === before ? [] : [{ before, after, subresource }];
      }),
    );
    return changed.length > 0 ? ({ result: "pass", changed } as const) : SKIP;
  }
  return [{ ...phaseOf(rule), settings: { background }, run }];
};

function compileTarget(written: z.infer<typeof target>, at: Path, compilation: PolicyCompilation) {
  const { errors, served, reads } = compilation;
  requirePlainKind(written, at, compilation);
  const [kindName = "", subresource] = (written.kind ?? "").split(/[/.]/);
  if (hasWildcard(kindName) || (subresource && !SUBRESOURCES.includes(subresource))) {
    const remedy = `Name one kind, with no subresource but ${SUBRESOURCES.join(", ")}.`;
    errors.push(fieldError([...at, "kind"], "Gatehouse does not change this.", remedy));
  }
  const kind: Resource = kindNamed(served, written.apiVersion, kindName);
  const name = compileField(written.name, [...at, "name"], compilation);
  const namespace = compileField(written.namespace || compilation.namespace, [...at, "namespace"], compilation);
  const wanted = compileTemplate(written.selector ?? {}, [...at, "selector"], errors);
  const { field } = fieldError(at, "");
  const fixed = namespace.fixed && !hasWildcard(namespace.fixed) ? namespace.fixed : compilation.namespace;
  const isByName =
    written.name &&
    !hasWildcard(written.name) &&
    (!kind.namespaced || (written.namespace && !hasWildcard(written.namespace)));
  reads.lookups.push({ verb: isByName ? "get" : "list", ...collectionOf(kind), namespace: fixed, field });

  /** Only the policy's own text has wildcards. A `*` or an empty value that came from an object widens nothing. */
  function find(call: Call, scope: Scope): readonly RawObject[] {
    const [place, called] = [namespace.resolve(scope), name.resolve(scope)];
    const isOnePlace = Boolean(written.namespace || compilation.namespace) && !hasWildcard(written.namespace ?? "");
    if (kind.namespaced && isOnePlace && !place) return [];
    const from = collectionOf(kind, isOnePlace ? place : compilation.namespace);
    const fits = (pattern: string | undefined, value: string, own = "") =>
      !pattern || (hasWildcard(pattern) ? matchesWildcard(value, own) : value === own);
    const all = isByName
      ? [call.ask(["get", from, called], (world) => world.get(from, called)) ?? []].flat()
      : call.ask(["list", from], (world) => world.list(from));
    const selected = fieldsOf(wanted.resolve(scope));
    return all.filter(
      ({ metadata = {} }) =>
        fits(written.name, called, metadata.name) &&
        (!kind.namespaced || fits(written.namespace, place, metadata.namespace)) &&
        selects(selected, metadata.labels),
    );
  }
  const touched: Touched = { kind, subresource, namespace: fixed, field };
  return { find, enter: compileGate(written, at, compilation), touched };
}
