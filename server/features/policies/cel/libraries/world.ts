// Kyverno's functions that reach beyond the request. Each goes through the call's world.
import { Opaque, type Evaluation, type Fields, type Library, type Value } from "../../../../cel/cel.ts";
import { fail } from "../../../../cel/errors.ts";
import { isKind, type RawObject } from "../../../../kube/object.ts";
import type { Labels } from "../../../../kube/selectors.ts";
import { celImageData } from "../../../signatures/policies/image-data.ts";
import { imagesIn } from "../../../signatures/policies/judge.ts";
import type { Collection, HttpRequest } from "../../world.ts";
import type { Call } from "../call.ts";

type This = Evaluation<Call>;

/** So that one expression asks a hundred questions at most. */
const QUESTION_COST = 10_000;

function ask<T>(evaluation: This, question: unknown[], find: Parameters<typeof evaluation.context.ask<T>>[1]): Value {
  const charged: typeof find = (world) => (evaluation.charge(QUESTION_COST), find(world));
  return (evaluation.context.ask(question, charged) ?? null) as Value;
}

const GVR = "kyverno.GroupVersionResource";

class Gvr extends Opaque {
  readonly type = GVR;
  readonly parts: [apiVersion: string, resource: string];

  constructor(apiVersion: string, resource: string) {
    super();
    this.parts = [apiVersion, resource];
  }
}

function toGvr(this: This, apiVersion: string, kind: string): Gvr {
  const found = this.context.setting.served.find((resource) => isKind({ apiVersion, kind }, resource));
  return new Gvr(apiVersion, found?.plural ?? fail(`there is no kind ${kind} in ${apiVersion}`));
}

const VERBS = {
  Get(this: This, from: Collection, name: string): Value {
    const found = ask(this, ["get", from, name], (world) => world.get(from, name));
    return found ?? fail(`${from.resource} ${JSON.stringify(name)} not found`);
  },
  List(this: This, from: Collection, labels?: Labels): Value {
    return { items: ask(this, ["list", from, labels], (world) => world.list(from, labels)) };
  },
  Post(this: This, to: Collection, body: Value): Value {
    const object = this.toJson(body) as RawObject;
    return ask(this, ["post", to, object], (world) => world.post(to, object));
  },
};

/** A tenant's functions take no namespace, since they read only its own. */
function resourcesLibrary(takesNamespace: boolean): Library<Call> {
  const functions: Record<string, (this: This, ...args: never[]) => Value> = {
    [`resource.ToGVR(string, string) -> ${GVR}`]: toGvr,
  };
  const overloads = [["Get", "string"], ["List"], ["List", "map<string, string>"], ["Post", "dyn"]] as const;
  for (const [verb, ...last] of overloads) {
    for (const kind of ["string, string", GVR]) {
      const params = [kind, ...(takesNamespace ? ["string"] : []), ...last].join(", ");
      functions[`resource.${verb}(${params}) -> dyn`] = function (...given: unknown[]) {
        const [apiVersion, resource, ...rest] = given.flatMap((it) => (it instanceof Gvr ? it.parts : [it]));
        const namespace = takesNamespace ? rest.shift() : this.context.setting.namespace;
        return VERBS[verb].call(this, { apiVersion, resource, namespace } as Collection, rest[0] as never);
      };
    }
  }
  if (takesNamespace) {
    functions["resource.Post(string, string, dyn) -> dyn"] = function (apiVersion: string, resource: string, body) {
      return VERBS.Post.call(this, { apiVersion, resource, namespace: "" }, body);
    };
  }
  return { name: "resource", functions };
}

export const clusterResources = resourcesLibrary(true);
export const tenantResources = resourcesLibrary(false);

const CLIENT = "kyverno.HttpClient";
const HEADERS = "map<string, string>";

class Client extends Opaque {
  readonly type = CLIENT;
  readonly caBundle: string | undefined;

  constructor(caBundle?: string) {
    super();
    this.caBundle = caBundle;
  }
}

function httpGet(this: This, { caBundle }: Client, url: string, headers: Fields = {}): Value {
  const request = { method: "GET", url, headers, caBundle } as HttpRequest;
  return ask(this, ["http", request], (world) => world.http(request));
}

function httpPost(this: This, { caBundle }: Client, url: string, body: Value, headers: Fields = {}): Value {
  const request = { method: "POST", url, headers, caBundle, body: this.toJson(body) } as HttpRequest;
  return ask(this, ["http", request], (world) => world.http(request));
}

const HTTP = Object.entries({
  "Get(string)": httpGet,
  [`Get(string, ${HEADERS})`]: httpGet,
  "Post(string, dyn)": httpPost,
  [`Post(string, dyn, ${HEADERS})`]: httpPost,
} as Record<string, (this: This, client: Client, ...args: never[]) => Value>).flatMap(([signature, send]) => [
  [`<${CLIENT}>.${signature} -> dyn`, send],
  [
    `http.${signature} -> dyn`,
    function (this: This, ...args: never[]) {
      return send.call(this, new Client(), ...args);
    },
  ],
]);

function globalEntry(this: This, entry: string, projection = ""): Value {
  return ask(this, ["globalContext", entry, projection], (world) => world.globalContext?.(entry, projection));
}

export const outside: Library<Call> = {
  name: "outside",
  functions: {
    ...Object.fromEntries(HTTP),
    [`http.Client(string) -> ${CLIENT}`]: (caBundle: string) => new Client(caBundle),
    "globalContext.Get(string) -> dyn": globalEntry,
    "globalContext.Get(string, string) -> dyn": globalEntry,
    "image.GetMetadata(string) -> dyn"(this: This, reference: string) {
      return ask(
        this,
        ["imageData", reference],
        (world) => world.imageData?.(reference) ?? celImageData(imagesIn(world), reference),
      );
    },
  },
};
