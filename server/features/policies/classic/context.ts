// A rule's `context`. An entry is computed when it is first read, and sees only the entries before it.
import { CelError } from "../../../cel/cel.ts";
import type { Path } from "../../../manifests/yaml.ts";
import { compileImageRegistry } from "../../signatures/policies/classic/image-registry.ts";
import { fieldError } from "../field-errors.ts";
import { compileApiCall } from "./api-call.ts";
import { attempt } from "./attempt.ts";
import type { Compilation } from "./body.ts";
import type { Call } from "./call.ts";
import { compileProjection, type Load } from "./projection.ts";
import type { ContextEntry } from "./schema.ts";
import type { Scope } from "./scope.ts";
import { compileExpression, compileTemplate, compileText, hasVariables } from "./variables.ts";

type Source = Exclude<keyof ContextEntry, "name">;
type CompileSource<T extends Source> = (
  written: NonNullable<ContextEntry[T]>,
  at: Path,
  compilation: Compilation,
) => Load;

const SOURCES: { [T in Source]: CompileSource<T> } = {
  variable: compileVariable,
  configMap: compileConfigMap,
  apiCall: compileApiCall,
  globalReference: compileGlobalReference,
  imageRegistry: compileImageRegistry,
};

/** `at` is the path of the list. */
export function compileContext(entries: readonly ContextEntry[] | undefined, at: Path, compilation: Compilation) {
  const compiled = (entries ?? []).map(({ name, ...entry }, index) => {
    const source = Object.keys(entry)[0] as Source;
    const load = SOURCES[source](entry[source] as never, [...at, index, source], compilation);
    return { name, load, isLookup: source !== "variable" };
  });
  return (call: Call, outer: Scope): Scope => {
    let scope = outer;
    for (const { name, load, isLookup } of compiled) {
      const before = scope;
      if (!isLookup || !call.world.values?.(call.rule).standsIn(name))
        scope = before.with(name, () => load(call, before));
    }
    return scope;
  };
}

function compileVariable(variable: NonNullable<ContextEntry["variable"]>, at: Path, { errors }: Compilation): Load {
  const [value, fallback] = (["value", "default"] as const).map((field) =>
    variable[field] === undefined ? undefined : compileTemplate(variable[field], [...at, field], errors),
  );
  const query = variable.jmesPath ? compileExpression(variable.jmesPath, [...at, "jmesPath"], errors) : undefined;
  const { field } = fieldError(at, "");

  function compute(scope: Scope): unknown {
    const otherwise = fallback?.resolve(scope) ?? undefined;
    const given = value?.resolve(scope);
    if (!query) return value ? given : otherwise;
    const search = () => (value ? query.search(given, scope) : query.resolve(scope));
    if (otherwise === undefined) return search();
    // A null that is found in the `value` does not give way to the default.
    const found = attempt(search);
    return found === undefined || (found === null && !value) ? otherwise : found;
  }

  return (_, scope) => {
    const found = compute(scope);
    if (found === undefined || found === null) throw new CelError(`${field}: it is null. Give it a default`);
    return found;
  };
}

function compileConfigMap(written: NonNullable<ContextEntry["configMap"]>, at: Path, compilation: Compilation): Load {
  const { errors, reads, namespace: own } = compilation;
  const home = written.namespace || own || "default";
  const [name, namespace] = [
    compileText(written.name, [...at, "name"], errors),
    compileText(home, [...at, "namespace"], errors),
  ];
  const literal = (text: string) => (hasVariables(text) ? undefined : text);
  const kind = { apiVersion: "v1", resource: "configmaps" };
  const { field } = fieldError(at, "");
  reads.lookups.push({ verb: "get", ...kind, namespace: literal(home) ?? own, name: literal(written.name), field });

  return (call, scope) => {
    const [from, wanted] = [{ ...kind, namespace: namespace.resolve(scope) }, name.resolve(scope)];
    const found = call.ask([from, wanted], (world) => world.get(from, wanted));
    if (!found) throw new CelError(`${field}: there is no ConfigMap ${from.namespace}/${wanted}`);
    return { data: found["data"] ?? null, metadata: found.metadata };
  };
}

function compileGlobalReference(
  written: NonNullable<ContextEntry["globalReference"]>,
  at: Path,
  compilation: Compilation,
): Load {
  const { reads } = compilation;
  reads.uses.globalContext ??= fieldError(at, "").field;
  (reads.entries ??= []).push({ name: hasVariables(written.name) ? undefined : written.name.split(".")[0], path: at });
  const name = compileText(written.name, [...at, "name"], compilation.errors);
  const project = compileProjection(written.jmesPath, at, compilation);
  return (call, scope) => {
    const [entry = "", projection = ""] = name.resolve(scope).split(".");
    const found = call.ask(["global", entry, projection], (world) => world.globalContext?.(entry, projection));
    return project(found, scope);
  };
}
