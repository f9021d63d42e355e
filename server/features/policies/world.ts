// All that a policy can learn beyond the request. Whoever runs the policy supplies it, and so confines it in one place.
import type { AccessAnswer, AccessQuestion } from "../../cel/cel.ts";
import type { RawObject } from "../../kube/object.ts";
import type { Labels } from "../../kube/selectors.ts";
import type { Path } from "../../manifests/yaml.ts";
import type { ImageReader } from "../signatures/images.ts";

type Answer<T> = T | Promise<T>;

/** Objects of one kind. Each part is the policy's own text, or an object's: check it before it enters a path. */
export interface Collection {
  apiVersion: string;
  /** The plural. */
  resource: string;
  /** Empty for a cluster-scoped kind, or for every namespace. */
  namespace: string;
}

export interface HttpRequest {
  method: "GET" | "POST";
  url: string;
  headers: Record<string, string>;
  body?: unknown;
  /** PEM, to trust in place of the system's authorities. */
  caBundle?: string;
}

/** A method that throws or rejects fails the expression that called it. */
export interface World {
  get(from: Collection, name: string): Answer<RawObject | undefined>;
  list(from: Collection, labels?: Labels): Answer<readonly RawObject[]>;
  /** `resource.Post`, with which policies ask for reviews of access. */
  post(to: Collection, object: RawObject): Answer<RawObject>;
  /** Asked only about the request's own namespace, for `namespaceObject` and `namespaceSelector`. */
  namespace(name: string): Answer<RawObject | undefined>;
  /** About the request's user, unless the question names a service account. */
  authorize(question: AccessQuestion): Answer<AccessAnswer>;
  /** `withGlobalContext` supplies it, from the other methods. */
  globalContext?(entry: string, projection: string): Answer<unknown>;
  /** The JSON of the reply. */
  http(request: HttpRequest): Answer<unknown>;
  /** Only in a test, whose context stands in for `image.GetMetadata`. Undefined leaves the image to its registry. */
  imageData?(reference: string): unknown;
  /** The way to registries, for one call. */
  images?(): ImageReader;
  /** The JSON at a path of the API that names no objects, such as `/version` or a subresource. */
  read?(path: string): Answer<unknown>;
  /** Only in a test, whose values stand in for what a cluster would tell a classic rule. */
  values?(rule: string): Values;
  /** What all of the policy's expressions may cost in this call. The API server's budget unless given. */
  costBudget?: number;
  /** Told what they did cost. */
  spent?(cost: number): void;
}

export interface Values {
  /** They are merged over `request.object`, `request.oldObject` and `images`. */
  variables: Record<string, unknown>;
  /** More of them, for one turn of a `foreach`. */
  ofElement(index: number): Record<string, unknown> | undefined;
  /** Whether the context entry of that name is left as `variables` has it, and looks nothing up. */
  standsIn(entry: string): boolean;
}

/** What can be told from a policy's text about its use of the world. */
export interface Reads {
  /** One for each call of `resource`, and for a parameter. A part that is computed is undefined. Only what they name is cached. */
  lookups: (Partial<Collection> & { verb: "get" | "list" | "create"; name?: string; field: string })[];
  /** Each other method of `World` that it may call, with the path of the first field that does. */
  uses: Partial<Record<"namespace" | "authorize" | "globalContext" | "http" | "read" | "imageData", string>>;
  /** The GlobalContextEntries that it reads. A name that is computed is undefined. */
  entries?: { name?: string; path: Path }[];
  /** The CEL libraries that it calls. */
  libraries: Set<string>;
}

export const noReads = (): Reads => ({ lookups: [], uses: {}, libraries: new Set() });
