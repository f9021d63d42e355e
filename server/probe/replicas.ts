import type { V1EndpointSlice, V1Service } from "@kubernetes/client-node";
import { z } from "zod";
import type { KubeClient } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";

/** Lists the replicas behind an ExternalName Service, since EndpointSlices refuse loopback addresses. */
export const REPLICAS_ANNOTATION = "gatehouse.dev/replicas";

export interface Replica {
  /** The pod's name, where there is a pod. */
  name: string;
  host: string;
  port: number;
  ready: boolean;
  terminating: boolean;
}

export interface ServiceRef {
  namespace: string;
  name: string;
  /** The Service's first port unless given. */
  port?: number;
}

const listedReplicas = z.array(
  z.object({
    name: z.string(),
    host: z.string(),
    port: z.int(),
    ready: z.boolean(),
    terminating: z.boolean().default(false),
  }),
);

/** The Service and every replica behind it, ready or not, read live. Undefined if there is no such Service. */
export async function findReplicas(
  client: KubeClient,
  { namespace, name, port }: ServiceRef,
  signal?: AbortSignal,
): Promise<{ service: V1Service; replicas: Replica[] } | undefined> {
  const service = await client.get(kinds.Service, { namespace, name }, { signal });
  if (!service) return undefined;
  const labelSelector = `kubernetes.io/service-name=${name}`;
  const external = service.spec?.type === "ExternalName";
  const slices = external ? [] : await client.list(kinds.EndpointSlice, { namespace, labelSelector, signal });
  return { service, replicas: replicasOf(service, slices, port) };
}

export function replicasOf(service: V1Service, slices: Iterable<V1EndpointSlice>, port?: number): Replica[] {
  if (service.spec?.type === "ExternalName") {
    return listedReplicas.parse(JSON.parse(service.metadata?.annotations?.[REPLICAS_ANNOTATION] ?? "[]"));
  }
  const servicePort = service.spec?.ports?.find((candidate) => port === undefined || candidate.port === port);
  if (!servicePort) return [];

  // By name, since a dual-stack Service lists each pod twice.
  const replicas = new Map<string, Replica>();
  for (const slice of slices) {
    const target = slice.ports?.find(({ name = "" }) => name === (servicePort.name ?? ""))?.port;
    for (const { addresses, conditions, targetRef } of slice.endpoints ?? []) {
      const [host] = addresses;
      const name = targetRef?.name ?? host;
      if (!target || !host || !name || replicas.has(name)) continue;
      const { ready = true, terminating = false } = conditions ?? {};
      replicas.set(name, { name, host, port: target, ready, terminating });
    }
  }
  return [...replicas.values()].toSorted((a, b) => a.name.localeCompare(b.name));
}
