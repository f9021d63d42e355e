import type { V1Pod } from "@kubernetes/client-node";
import { SHARED_PREFIX, type Advertisement } from "../../entries/entry.ts";
import type { Webhook } from "../../probe/configurations.ts";
import { layoutOf, type Layout } from "../../probe/layout.ts";

export const isSharedPath = (path = ""): boolean => path.startsWith(SHARED_PREFIX);
export const isShared = ({ clientConfig }: Webhook): boolean => isSharedPath(clientConfig.service?.path);

/**
 * Shared entries are safe only while every replica that can get a call serves them. A replica of the first release
 * gets calls as soon as it is ready, which is too late to ask it. But its pod exists seconds earlier, so a pod whose
 * image no ready replica runs is taken to be one, until it has answered.
 *
 * `advertisements` are those of the ready replicas, by name.
 */
export function chooseLayout(
  advertisements: ReadonlyMap<string, Advertisement>,
  pods: V1Pod[],
  registered: Webhook[],
): Layout {
  const knownImages = new Set(pods.filter(({ metadata }) => advertisements.has(metadata?.name ?? "")).map(imagesOf));
  const isSharing = registered.some(isShared);
  const isUnknown = (pod: V1Pod) => {
    const hasEnded = ["Succeeded", "Failed"].includes(pod.status?.phase ?? "");
    // A draining pod still gets calls, but has already had them on whatever is registered.
    const isLeaving = isSharing && pod.metadata?.deletionTimestamp !== undefined;
    return !hasEnded && !isLeaving && !knownImages.has(imagesOf(pod));
  };
  return pods.some(isUnknown) ? "entries" : layoutOf([...advertisements.values()]);
}

function imagesOf({ spec }: V1Pod): string {
  return JSON.stringify(spec?.containers.map(({ image }) => image));
}
