// A MutatingPolicy for objects that exist: those that it matches, or else its targets.
import type { Evaluation } from "../../../../cel/cel.ts";
import { probeRequest } from "../../../../entries/evidence.ts";
import { isWildcard } from "../../../../entries/wildcard.ts";
import { subjectOf } from "../../../../kube/admission-review.ts";
import { isKind, type RawObject } from "../../../../kube/object.ts";
import { fieldsOf, listOf, type Fields } from "../../../../support/json.ts";
import { collectionOf, hasBackgroundRules, type Changed, type Touched } from "../../background.ts";
import type { Language, LanguageOptions } from "../../policy.ts";
import type { World } from "../../world.ts";
import type { Call } from "../call.ts";
import { matchesFor } from "../entries.ts";
import { KYVERNO, NAMESPACED_KYVERNO } from "../environments.ts";
import type { Expression, Expressions } from "../expressions.ts";
import { isMatched } from "../matching.ts";
import { compileMutations } from "../mutations.ts";
import { noteSelector } from "../rule.ts";
import { mutatingPolicy, type MutatingPolicySpec } from "../schemas.ts";
import { kindsOf, UNKNOWN_KINDS } from "./kinds.ts";
import { compileBackground, type Body } from "./rule.ts";

const TARGETS = "spec.targetMatchConstraints";

const hasTargets = ({ targetMatchConstraints: targets }: MutatingPolicySpec) =>
  Boolean(targets?.resourceRules?.length || targets?.expression);

/** Adds the controller's rule to a MutatingPolicy. One that has targets leaves the write itself alone. */
export const withExisting =
  (compileForWrites: Language["compile"]): Language["compile"] =>
  (object, options) => {
    const spec = hasBackgroundRules(object) ? mutatingPolicy.safeParse(object["spec"]).data : undefined;
    if (spec && hasTargets(spec)) return compileExisting(object, spec, options);
    const compiled = compileForWrites(object, options);
    if (!spec?.evaluation?.mutateExisting?.enabled || compiled.errors.length > 0) return compiled;
    return { ...compiled, rules: [...compiled.rules, ...compileExisting(object, spec, options).rules] };
  };

function compileExisting(object: RawObject, spec: MutatingPolicySpec, options: LanguageOptions) {
  const { admission, mutateExisting, skipBackgroundRequests } = spec.evaluation ?? {};
  return compileBackground(
    object,
    spec,
    options.namespace ? NAMESPACED_KYVERNO : KYVERNO,
    options,
    (expressions, match, needsUser): Body => {
      const mutations = compileMutations(spec.mutations, expressions, spec.evaluation);
      const conditions = spec.targetMatchConditions.map(({ expression }, index) =>
        expressions.compile(expression, ["spec", "targetMatchConditions", index, "expression"], "bool"),
      );
      const targets = hasTargets(spec) ? compileTargets(spec, expressions, match, options) : undefined;
      const writes =
        targets?.writes ?? match.map(({ resource }) => ({ kind: resource, field: "spec.matchConstraints" }));
      if (writes.some(({ kind }) => isWildcard({ resource: kind }))) {
        expressions.refuse(
          ["spec", targets ? "targetMatchConstraints" : "matchConstraints"],
          "Existing objects are not changed by a wildcard.",
          "Name their resources.",
        );
      }
      // These two fields came with Kyverno's rule that variables are the trigger's. Before them, they were the target's.
      if (targets && (conditions.length > 0 || spec.targetMatchConstraints?.expression)) {
        for (const [name, variable] of expressions.variables) expressions.variables.set(name, boundToTrigger(variable));
      }

      return {
        background: {
          does: "mutate",
          // With no targets, a write is changed in admission.
          onWrites: targets !== undefined && admission?.enabled !== false,
          onExisting: mutateExisting?.enabled === true,
          needsUser,
          skipsOwnWrites: skipBackgroundRequests !== false,
          writes,
          reads: expressions.reads,
        },
        async run(call, request, world) {
          const trigger = subjectOf(request);
          const found = targets ? await targets.find(call, world) : [trigger];
          call.set({ trigger });
          const changed: Changed[] = [];
          for (const before of found) {
            call.set({ object: before });
            call.forgetVariables();
            if (!(await call.meets(conditions))) continue;
            let after = before;
            for (const mutation of mutations) after = await mutation.apply(call, after);
            changed.push({ before, after });
          }
          return changed.length > 0 ? { result: "pass", changed } : { result: "skip" };
        },
      };
    },
  );
}

function compileTargets(
  spec: MutatingPolicySpec,
  expressions: Expressions,
  match: Parameters<typeof kindsOf>[1]["match"],
  options: LanguageOptions,
) {
  const { expression: source, ...constraints } = spec.targetMatchConstraints ?? {};
  const { namespace } = options;
  const { match: named, unserved } = matchesFor(constraints, "mutate", options);
  const at = ["spec", "targetMatchConstraints"];
  if (named.some(({ subresource }) => subresource))
    expressions.refuse(at, "A target is a whole object.", "Take the subresource out.");
  if (unserved.length > 0)
    expressions.refuse(at, `The cluster does not serve ${unserved.join(", ")}.`, "Install it first.");
  const expression = source ? expressions.compile(source, [...at, "expression"]) : undefined;
  const listed = named.map(({ resource }) => resource);
  const kinds =
    expression && listed.length === 0
      ? kindsOf(expression.program.tree, { ...options, variables: expressions.variables, match })
      : listed;
  if (!kinds) expressions.refuse([...at, "expression"], ...UNKNOWN_KINDS);
  if (!expression) {
    expressions.reads.lookups.push(
      ...listed.map((kind) => ({ verb: "list" as const, ...collectionOf(kind, namespace), field: TARGETS })),
    );
  }
  noteSelector(constraints, TARGETS, expressions.reads);

  async function find(call: Call, world: World): Promise<RawObject[]> {
    const value = expression && (await call.json(expression));
    const all = expression
      ? ([value ?? []]
          .flat()
          .flatMap((one) => ("items" in fieldsOf(one) ? listOf(fieldsOf(one)["items"]) : one)) as RawObject[])
      : (await Promise.all(listed.map(async (kind) => world.list(collectionOf(kind, namespace))))).flat();
    const found = [];
    for (const object of all) {
      const resource = options.served.find((kind) => isKind(object, kind));
      if (resource && (await isMatched(constraints, probeRequest({ resource, operation: "CREATE", object }), world)))
        found.push(object);
    }
    return found;
  }
  return { find, writes: (kinds ?? []).map((kind): Touched => ({ kind, field: TARGETS })) };
}

/** In this variable, `object` is the trigger, whichever target is at hand. */
function boundToTrigger({ field, program }: Expression): Expression {
  const evaluate = (values: Fields = {}, evaluation?: Evaluation) => {
    const object = { value: values["trigger"] ?? values["object"], enumerable: true };
    return program.evaluate(
      Object.defineProperties({}, { ...Object.getOwnPropertyDescriptors(values), object }),
      evaluation,
    );
  };
  return { field, program: { ...program, evaluate } };
}
