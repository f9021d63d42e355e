import type { KubeObject } from "../../../kube/object.ts";

/** Names repeat, across kinds and over time. The name comes first, since mutators run in the order of their ids. */
export function idOf({ kind, metadata: { name, namespace = "", uid = "file" } = {} }: KubeObject): string {
  return [name, kind, namespace, uid].join(" ");
}
