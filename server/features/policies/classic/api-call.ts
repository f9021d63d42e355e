// The context entry `apiCall`, to the API server or to a service.
import { CelError } from "../../../cel/cel.ts";
import { keyOf, splitApiVersion, type RawObject } from "../../../kube/object.ts";
import type { Path } from "../../../manifests/yaml.ts";
import { fieldError } from "../field-errors.ts";
import { parseApiPath, selectionOf, type ApiPath } from "./api-path.ts";
import { attempt } from "./attempt.ts";
import type { Compilation } from "./body.ts";
import type { Call } from "./call.ts";
import { compileProjection, type Load } from "./projection.ts";
import type { ApiCall } from "./schema.ts";
import type { Scope } from "./scope.ts";
import { compileApiPath, compileTemplate, compileText, partsOf } from "./variables.ts";

/**
 * Resolves the variables, and returns a function that makes the call. `default` covers a failed call, but not a
 * variable that fails.
 */
type Prepare = (call: Call, scope: Scope, body: unknown) => () => unknown;

export function compileApiCall(written: ApiCall, at: Path, compilation: Compilation): Load {
  const { method = "GET", data = [], service, urlPath = "", default: fallback } = written;
  const values = data.map(({ key, value = null }, index) => {
    return { key, value: compileTemplate(value, [...at, "data", index, "value"], compilation.errors) };
  });
  const prepare = service
    ? compileService(service, method, [...at, "service"], compilation)
    : compileUrlPath(urlPath, method, [...at, "urlPath"], compilation);
  const project = compileProjection(written.jmesPath, at, compilation);

  return (call, scope) => {
    const body = Object.fromEntries(values.map(({ key, value }) => [key, value.resolve(scope)]));
    const send = prepare(call, scope, method === "POST" ? body : undefined);
    const found = fallback === undefined ? send() : attempt(send);
    return found === undefined ? fallback : project(found, scope);
  };
}

function compileService(
  service: NonNullable<ApiCall["service"]>,
  method: "GET" | "POST",
  at: Path,
  { errors, reads }: Compilation,
): Prepare {
  reads.uses.http ??= fieldError(at, "").field;
  const url = compileApiPath(service.url, [...at, "url"], errors);
  const caBundle = compileText(service.caBundle ?? "", [...at, "caBundle"], errors);
  const headers = (service.headers ?? []).map(({ key, value }, index) => {
    return { key, value: compileText(value, [...at, "headers", index, "value"], errors) };
  });
  return (call, scope, body) => {
    const request = {
      method,
      url: url.resolve(scope),
      headers: Object.fromEntries(headers.map(({ key, value }) => [key, value.resolve(scope)])),
      body,
      caBundle: caBundle.resolve(scope) || undefined,
    };
    return () => call.ask(request, (world) => world.http(request));
  };
}

function compileUrlPath(urlPath: string, method: "GET" | "POST", at: Path, compilation: Compilation): Prepare {
  const path = compileApiPath(urlPath.trim(), at, compilation.errors);
  const shape = attempt(() => shapeOf(urlPath));
  noteLookup(shape, method, at, compilation);
  return (call, scope, body) => {
    const text = path.resolve(scope).replace(/^\/*/, "/");
    const parsed = parseApiPath(text);
    return () => {
      if (method === "POST") {
        if (!parsed || parsed.name !== undefined) throw new CelError(`nothing can be created at ${text}`);
        return call.ask([text, body], (world) => world.post(parsed.from, body as RawObject));
      }
      // A variable that is empty must not widen what is read. With no name Kyverno finds a list, and goes on.
      if (shape?.name && !parsed?.name) return { items: [] };
      if (shape?.from.namespace && !parsed?.from.namespace) throw new CelError(`there is nothing at ${text}`);
      if (!parsed || parsed.subresource) return call.ask(text, (world) => world.read?.(text) ?? cannotRead(text));
      const { from, name } = parsed;
      if (!name) return listAt(parsed, call, compilation);
      const found = call.ask([from, name], (world) => world.get(from, name));
      if (!found) throw new CelError(`there is nothing at ${text}`);
      return found;
    };
  };
}

function cannotRead(path: string): never {
  throw new CelError(`only a policy of the cluster can read ${path}, and only in a cluster`);
}

/** Answers a list as the API server would, with the items in the order of their keys. */
function listAt({ from, query }: ApiPath, call: Call, { served }: Compilation): RawObject {
  call.meter.charge(query.toString().length * 10);
  const { labels, isSelected } = selectionOf(query);
  const all = call.ask([from, labels], (world) => world.list(from, labels));
  call.meter.charge(all.length * (10 + query.toString().length / 16));
  const selected = all.filter(isSelected).toSorted((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1));
  const items = selected.slice(0, Number(query.get("limit")) || undefined);
  const { group } = splitApiVersion(from.apiVersion);
  const kind = served.find((one) => one.group === group && one.plural === from.resource)?.kind ?? "";
  const remainingItemCount = selected.length - items.length;
  return {
    apiVersion: from.apiVersion,
    kind: `${kind}List`,
    metadata: remainingItemCount ? { remainingItemCount } : {},
    items,
  };
}

/** Stands for a variable, while the path is taken apart. */
const COMPUTED = "\u{1}";

const shapeOf = (urlPath: string) =>
  parseApiPath(
    partsOf(urlPath)
      .map((part) => (typeof part === "string" ? part : COMPUTED))
      .join(""),
  );

function noteLookup(
  parsed: ApiPath | undefined,
  method: "GET" | "POST",
  at: Path,
  { reads, namespace: own }: Compilation,
): void {
  const { field } = fieldError(at, "");
  if (method === "GET" && (!parsed || parsed.subresource)) return void (reads.uses.read ??= field);
  const literal = (part?: string) => (part?.includes(COMPUTED) ? undefined : part);
  reads.lookups.push({
    verb: method === "POST" ? "create" : parsed?.name ? "get" : "list",
    apiVersion: literal(parsed?.from.apiVersion),
    resource: literal(parsed?.from.resource),
    namespace: literal(parsed?.from.namespace) ?? own,
    name: literal(parsed?.name),
    field,
  });
}
