// The objects that a binding gives one of Kubernetes' own policies as `params`.
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { isKind, resource, type RawObject, type Resource } from "../../../kube/object.ts";
import { selects } from "../../../kube/selectors.ts";
import type { Reads, World } from "../world.ts";
import { PolicyError } from "./call.ts";
import { namespaceOf } from "./matching.ts";
import type { Binding } from "./schemas.ts";

export interface ParamKind {
  apiVersion: string;
  kind: string;
}

type ParamsFor = (request: AdmissionRequest, world: World) => Promise<readonly (RawObject | null)[]>;

export function compileParams(
  paramKind: ParamKind | undefined,
  paramRef: Binding["paramRef"],
  served: readonly Resource[],
  reads: Reads,
  field = "spec.paramKind",
): ParamsFor {
  if (!paramKind || !paramRef) return async () => [null];
  const { apiVersion, kind } = paramKind;
  const { name, selector, parameterNotFoundAction } = paramRef;
  const { plural, namespaced } = served.find((one) => isKind(paramKind, one)) ?? resource(apiVersion, kind);
  const collection = { apiVersion, resource: plural, namespace: namespaced ? paramRef.namespace : "" };
  reads.lookups.push({ verb: name ? "get" : "list", ...collection, name, field });

  return async (request, world) => {
    const from = { ...collection, namespace: namespaced ? paramRef.namespace || namespaceOf(request) : "" };
    if (namespaced && !from.namespace) {
      throw new PolicyError("its binding needs a paramRef.namespace, since this object has no namespace");
    }
    const found = name
      ? [(await world.get(from, name)) ?? []].flat()
      : (await world.list(from)).filter(({ metadata }) => selects(selector, metadata?.labels));
    if (found.length > 0 || parameterNotFoundAction === "Allow") return found;
    throw new PolicyError(`there is no ${kind} ${name ? `named ${name}` : "that its binding selects"} for its params`);
  };
}
