// A rule's `generate`: data, a clone, a list of clones, or one of those for each element of a `foreach`.
import { z } from "zod";
import { CelError } from "../../../../cel/cel.ts";
import { apiVersionOf, keyOf, type RawObject, type Resource } from "../../../../kube/object.ts";
import { selects } from "../../../../kube/selectors.ts";
import type { Path } from "../../../../manifests/yaml.ts";
import { fieldsOf, isFields } from "../../../../support/json.ts";
import { collectionOf, kindNamed, placedIn, type Generated, type Generating, type Touched } from "../../background.ts";
import { selector } from "../../cel/schemas.ts";
import { fieldError, parseFields } from "../../field-errors.ts";
import type { CompileBody, PolicyCompilation } from "../body.ts";
import type { Call } from "../call.ts";
import { parseKindSelector, selectsKind } from "../kind-selectors.ts";
import { compileLoop } from "../loops.ts";
import { fields, loopFields } from "../schema.ts";
import type { Scope } from "../scope.ts";
import { compileTemplate } from "../variables.ts";
import { compileField, phaseOf, requirePlainKind, triggersOf } from "./trigger.ts";

const text = z.string().optional();
const flag = z.boolean().optional();

const patternFields = {
  apiVersion: text,
  kind: text,
  name: text,
  namespace: text,
  uid: text,
  data: z.unknown().optional(),
  clone: fields({ name: text, namespace: text }).optional(),
  cloneList: fields({ kinds: z.array(z.string()).optional(), namespace: text, selector }).optional(),
};

const generation = fields({
  ...patternFields,
  foreach: z.array(fields({ ...patternFields, ...loopFields })).optional(),
  synchronize: flag,
  generateExisting: flag,
  orphanDownstreamOnPolicyDelete: flag,
});

type Pattern = z.infer<z.ZodObject<typeof patternFields>>;

interface Maker {
  writes: Touched[];
  make: (call: Call, scope: Scope) => Generated[];
}

export const compileGenerate: CompileBody = (rule, ruleAt, compilation) => {
  const { errors, spec } = compilation;
  const at = [...ruleAt, "generate"];
  const written = parseFields(generation, rule.generate, at, errors);
  if (!written) return [];
  if (written.foreach?.length && written.kind)
    errors.push(fieldError([...at, "foreach"], "There is also a kind.", "Keep one."));

  const makers = written.foreach?.length
    ? written.foreach.map((loop, index): Maker => {
        const turnsOf = compileLoop(loop, [...at, "foreach", index], compilation);
        const { writes, make } = compilePattern(loop, [...at, "foreach", index], compilation);
        return { writes, make: (call, scope) => [...turnsOf(call, scope)].flatMap((turn) => make(call, turn.scope)) };
      })
    : [compilePattern(written, at, compilation)];
  const background: Generating = {
    does: "generate",
    ...triggersOf(rule, compilation),
    onExisting: written.generateExisting ?? spec.generateExisting ?? spec.generateExistingOnPolicyUpdate ?? false,
    writes: makers.flatMap(({ writes }) => writes),
    synchronize: written.synchronize === true,
    orphansOnDelete: written.orphanDownstreamOnPolicyDelete === true,
    useServerSideApply: spec.useServerSideApply === true,
  };
  const run = (call: Call, scope: Scope) =>
    ({ result: "pass", generated: makers.flatMap(({ make }) => make(call, scope)) }) as const;
  return [{ ...phaseOf(rule), settings: { background }, run }];
};

function compilePattern(pattern: Pattern, at: Path, compilation: PolicyCompilation): Maker {
  const { errors, served, namespace: tenant } = compilation;
  const { data, clone, cloneList } = pattern;
  const given = Object.entries({ data, clone: clone?.name, cloneList: cloneList?.kinds?.length }).filter(
    ([, value]) => value,
  );
  const [[first] = [], [second] = []] = given;
  if (second) errors.push(fieldError([...at, second], `There is also ${first}.`, "Keep one."));
  const namespace = compileField(pattern.namespace || tenant, [...at, "namespace"], compilation);
  const touched = (kind: Resource): Touched => ({ kind, namespace: namespace.fixed, field: fieldError(at, "").field });
  if (first === "cloneList" && cloneList) {
    const { kinds, sourcesOf } = compileCloneList(cloneList, [...at, "cloneList"], compilation);
    const make: Maker["make"] = (call, scope) =>
      sourcesOf(call, scope).flatMap((source) => cloneOf(source, namespace.resolve(scope)));
    return { writes: kinds.map(touched), make };
  }

  requirePlainKind(pattern, at, compilation);
  const kind = kindNamed(served, pattern.apiVersion, pattern.kind ?? "");
  if (!pattern.name) errors.push(fieldError([...at, "name"], "It is missing.", "Add it."));
  const name = compileField(pattern.name, [...at, "name"], compilation);
  const namespaceIn = (scope: Scope) => namespace.resolve(scope) || undefined;
  if (first === "clone" && clone) {
    const sourceOf = compileClone(kind, clone, [...at, "clone"], compilation);
    return {
      writes: [touched(kind)],
      make: (call, scope) => cloneOf(sourceOf(call, scope), namespaceIn(scope), name.resolve(scope)),
    };
  }

  const content = compileTemplate(data ?? {}, [...at, "data"], errors);
  function make(_: Call, scope: Scope): Generated[] {
    const found = content.resolve(scope);
    if (!isFields(found)) throw new CelError("generate.data must be an object");
    const metadata = { ...fieldsOf(found["metadata"]), name: name.resolve(scope), namespace: namespaceIn(scope) };
    return [{ object: { ...found, apiVersion: apiVersionOf(kind), kind: kind.kind, metadata } }];
  }
  return { writes: [touched(kind)], make };
}

/** Empty if the clone would overwrite its own source. */
function cloneOf(source: RawObject, namespace: string | undefined, name = source.metadata?.name): Generated[] {
  const placed = placedIn(namespace, source);
  const object = { ...placed, metadata: { ...placed.metadata, name } };
  return keyOf(object.metadata) === keyOf(source.metadata) ? [] : [{ object, source }];
}

function compileClone(kind: Resource, clone: NonNullable<Pattern["clone"]>, at: Path, compilation: PolicyCompilation) {
  const name = compileField(clone.name, [...at, "name"], compilation);
  const namespace = compileField(clone.namespace || compilation.namespace, [...at, "namespace"], compilation);
  compilation.reads.lookups.push({
    verb: "get",
    ...collectionOf(kind),
    namespace: namespace.fixed ?? compilation.namespace,
    name: name.fixed,
    field: name.field,
  });
  return (call: Call, scope: Scope): RawObject => {
    const [from, wanted] = [collectionOf(kind, namespace.resolve(scope)), name.resolve(scope)];
    const source = call.ask(["get", from, wanted], (world) => world.get(from, wanted));
    if (!source) throw new CelError(`the source ${kind.kind} ${keyOf({ ...from, name: wanted })} does not exist`);
    return source;
  };
}

function compileCloneList(list: NonNullable<Pattern["cloneList"]>, at: Path, compilation: PolicyCompilation) {
  const { errors, served, reads } = compilation;
  const namespace = compileField(list.namespace || compilation.namespace, [...at, "namespace"], compilation);
  const wanted = compileTemplate(list.selector ?? {}, [...at, "selector"], errors);
  const kinds = (list.kinds ?? []).flatMap((written, index) => {
    const parsed = parseKindSelector(written);
    if (parsed && !parsed.subresource && !/[*?{]/.test(parsed.kind)) {
      const apiVersion = [parsed.group, parsed.version].filter((part) => part !== "*").join("/");
      return served.find((one) => selectsKind(parsed, one)) ?? kindNamed(served, apiVersion, parsed.kind);
    }
    errors.push(fieldError([...at, "kinds", index], "It does not name one kind.", "Write it as v1/Secret."));
    return [];
  });
  reads.lookups.push(
    ...kinds.map((kind) => ({
      verb: "list" as const,
      ...collectionOf(kind),
      namespace: namespace.fixed ?? compilation.namespace,
      field: namespace.field,
    })),
  );
  const sourcesOf = (call: Call, scope: Scope) =>
    kinds.flatMap((kind) => {
      const from = collectionOf(kind, namespace.resolve(scope));
      // An empty namespace would list them all.
      if (kind.namespaced && !from.namespace) throw new CelError("generate.cloneList needs a namespace");
      const selected = fieldsOf(wanted.resolve(scope));
      return call
        .ask(["list", from], (world) => world.list(from))
        .filter(({ metadata }) => selects(selected, metadata?.labels));
    });
  return { kinds, sourcesOf };
}
