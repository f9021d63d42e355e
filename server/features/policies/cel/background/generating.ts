// GeneratingPolicy, and its namespaced twin.
import { childrenOf, dottedName, type Evaluation, type Library, type Node, type Value } from "../../../../cel/cel.ts";
import { fail } from "../../../../cel/errors.ts";
import { literalText } from "../../../../cel/syntax/tree.ts";
import type { RawObject } from "../../../../kube/object.ts";
import { memoized } from "../../../../support/collections.ts";
import { isFields, listOf, textOf } from "../../../../support/json.ts";
import { placedIn, type Generated, type Touched } from "../../background.ts";
import { fieldError, parseFields } from "../../field-errors.ts";
import type { Language } from "../../policy.ts";
import type { Call } from "../call.ts";
import { KYVERNO, NAMESPACED_KYVERNO } from "../environments.ts";
import type { Expression } from "../expressions.ts";
import { compileAnnotations } from "../validations.ts";
import { kindsOf, UNKNOWN_KINDS } from "./kinds.ts";
import { compileBackground, nothingOf } from "./rule.ts";
import { generatingPolicy } from "./schemas.ts";
import { templateAsCel } from "./template.ts";

/** By their text, since an expression runs again after each lookup that it waits for. */
const applied = new WeakMap<Call, Map<string, Generated>>();

/** With no namespace, each object keeps its own. */
function apply(evaluation: Evaluation<Call>, namespace: string | undefined, list: Value): true {
  const call = evaluation.context;
  const given = listOf(evaluation.toJson(list)).flatMap((one) => (isList(one) ? one.items : one));
  for (const one of given) {
    const source = isFields(one) ? (one as RawObject) : fail("generator.Apply takes a list of objects");
    const object = placedIn(namespace ?? source.metadata?.namespace ?? call.setting.namespace, source);
    applied.get(call)?.set(JSON.stringify(object), { object, source: source.metadata?.uid ? source : undefined });
  }
  return true;
}

const isList = (value: unknown): value is { items: unknown[] } =>
  isFields(value) && Array.isArray(value["items"]) && (textOf(value["kind"]) ?? "List").endsWith("List");

const generator: Library<Call> = {
  name: "generator",
  functions: {
    "generator.Apply(string, list<dyn>) -> bool"(this: Evaluation<Call>, namespace: string, list: Value) {
      return apply(this, namespace, list);
    },
    "generator.Apply(list<dyn>) -> bool"(this: Evaluation<Call>, list: Value) {
      return apply(this, this.context.setting.namespace, list);
    },
    "generator.ApplyEach(list<dyn>) -> bool"(this: Evaluation<Call>, list: Value) {
      return apply(this, undefined, list);
    },
  },
};

const environmentFor = memoized((isTenants: boolean) =>
  (isTenants ? NAMESPACED_KYVERNO : KYVERNO).extend({ libraries: [generator] }),
);

export const compileGeneratingPolicy: Language["compile"] = (object, options) => {
  const { errors, namespace: tenant } = options;
  const spec = parseFields(generatingPolicy, object["spec"], ["spec"], errors);
  if (!spec) return nothingOf(options);
  const { admission, generateExisting, synchronize, orphanDownstreamOnPolicyDelete, skipBackgroundRequests } =
    spec.evaluation ?? {};

  return compileBackground(
    object,
    spec,
    environmentFor(tenant !== undefined),
    options,
    (expressions, match, needsUser) => {
      const steps = spec.generate.map(({ expression = "true", template }, index) => {
        const at = ["spec", "generate", index, ...(template ? ["template", "value"] : ["expression"])];
        return expressions.compile(template ? templateAsCel(template, at, errors) : expression, at);
      });
      const annotate = compileAnnotations(spec.auditAnnotations, expressions);

      const writesOf = ({ field, program }: Expression): Touched[] =>
        appliesIn(program.tree).flatMap(({ args }) => {
          const kinds = kindsOf(args.at(-1) as Node, { ...options, variables: expressions.variables, match });
          // A test writes nothing, so it needs no rights.
          if (!kinds && !options.matchesAnyKind)
            errors.push({ ...fieldError(["spec", "generate"], ...UNKNOWN_KINDS), field });
          const namespace = args.length > 1 ? literalText(args[0]) || undefined : undefined;
          return (kinds ?? []).map((kind) => ({ kind, namespace, field }));
        });

      return {
        background: {
          does: "generate",
          onWrites: admission?.enabled !== false,
          onExisting: generateExisting?.enabled === true,
          needsUser,
          skipsOwnWrites: skipBackgroundRequests !== false,
          writes: [...expressions.variables.values(), ...steps].flatMap(writesOf),
          reads: expressions.reads,
          synchronize: synchronize?.enabled === true,
          orphansOnDelete: orphanDownstreamOnPolicyDelete?.enabled === true,
          useServerSideApply: spec.useServerSideApply === true,
        },
        async run(call) {
          const generated = new Map<string, Generated>();
          applied.set(call, generated);
          for (const step of steps) await call.value(step);
          return { result: "pass", generated: [...generated.values()], properties: await annotate(call) };
        },
      };
    },
  );
};

function appliesIn(node: Node): Extract<Node, { kind: "call" }>[] {
  const isApply = node.kind === "call" && node.target && dottedName(node.target) === "generator";
  return [...(isApply ? [node] : []), ...childrenOf(node).flatMap(appliesIn)];
}
