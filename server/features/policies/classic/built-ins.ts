// The variables that every rule has.
import type { Meter } from "../../../cel/values/value.ts";
import type { RawObject } from "../../../kube/object.ts";
import { memoizedLast } from "../../../support/collections.ts";
import { fieldOf, mergedFields, type Fields } from "../../../support/json.ts";
import type { Images } from "./images.ts";
import { rolesIn, type Asking } from "./roles.ts";
import { NO_VALUES, Scope } from "./scope.ts";
import { AS_WRITTEN, podOf } from "./template.ts";

/** The part of a `Call` that is needed here. */
interface Call extends Asking {
  meter: Meter;
  images: Images;
  template: readonly string[] | undefined;
  options: { readsRoles?: boolean };
}

export function builtInsOf(call: Call): Scope {
  const { world, meter } = call;
  if (!world.values) return new BuiltIns(call);
  const own = { request: { operation: call.request.operation, ...objectsOf(call) } };
  const given = mergedFields(own, world.values(call.rule).variables);
  return new Scope({}, meter).with("images", () => imagesOf(call)).withValues(given);
}

/** Each is made when it is first read, since a pattern reads none. */
class BuiltIns extends Scope {
  readonly #call: Call;
  #request: Fields | undefined;
  #images: { images: Images | undefined } | undefined;

  constructor(call: Call) {
    super(NO_VALUES, call.meter);
    this.#call = call;
  }

  override get(name: string): unknown {
    if (name === "request") return (this.#request ??= requestOf(this.#call));
    if (name === "images") return (this.#images ??= { images: imagesOf(this.#call) }).images;
    return fieldOf(serviceAccountOf(this.#call.request.userInfo?.username), name);
  }

  override loaded(): Fields {
    const serviceAccount = serviceAccountOf(this.#call.request.userInfo?.username);
    return { ...serviceAccount, ...this.#images, ...(this.#request && { request: this.#request }) };
  }
}

const imagesOf = ({ images }: Call) => (Object.keys(images).length > 0 ? images : undefined);

function requestOf(call: Call): Fields {
  const requests = sharedOn(call.request);
  const shared = requests.get(call.template) ?? { namespace: "", ...call.request, ...objectsOf(call) };
  requests.set(call.template, shared);
  return call.options.readsRoles ? { ...shared, ...rolesIn(call) } : shared;
}

/** The variable `request` is the same for every rule, but for whether it sees a workload's Pod. */
const sharedOn = memoizedLast<Map<Call["template"], Fields>, Call["request"]>(() => new Map());

const NO_SERVICE_ACCOUNT = { serviceAccountName: "", serviceAccountNamespace: "" };

export function serviceAccountOf(username = ""): Fields {
  if (!username.startsWith("system:serviceaccount:")) return NO_SERVICE_ACCOUNT;
  const [, , serviceAccountNamespace, serviceAccountName] = username.split(":");
  return serviceAccountName === undefined ? NO_SERVICE_ACCOUNT : { serviceAccountName, serviceAccountNamespace };
}

function objectsOf(call: Call): Fields {
  const { object = null, oldObject = null } = call.request;
  const objects = { object: asRead(call, object), oldObject: asRead(call, oldObject) };
  return call.template ? { [AS_WRITTEN]: { object, oldObject }, ...objects } : objects;
}

/** What a variable shows of an object. A workload's Pod keeps the workload's kind, as in Kyverno. */
export function asRead({ template }: Call, object: RawObject | null | undefined): RawObject | null {
  if (!object || !template) return object ?? null;
  const { apiVersion, kind, status } = object;
  const { apiVersion: _, kind: __, ...pod } = podOf(object, template);
  return { apiVersion, kind, ...pod, ...(status !== undefined && { status }) };
}
