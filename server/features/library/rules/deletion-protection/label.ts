import type { KubeObject, Resource, RuleContext } from "../../../../api.ts";

export const LABEL = "gatehouse.dev/protected";

export type State = RuleContext<KubeObject, unknown>["state"];

/** Any value but "false" protects, so that "yes" or "True" does what its writer meant. */
export function isProtected({ metadata }: KubeObject): boolean {
  return String(metadata?.labels?.[LABEL] ?? false) !== "false";
}

/** Live, since a cache could miss a label that was added a moment ago, and these deletions are rare. */
export async function listProtected<T extends KubeObject>(state: State, kind: Resource<T>, namespace?: string) {
  const labelSelector = { matchExpressions: [{ key: LABEL, operator: "Exists" }] };
  return (await state.live(kind, namespace, { labelSelector })).filter(isProtected);
}

export function howToUnprotect({ kind = "", metadata: { name, namespace } = {} }: KubeObject): string {
  const where = namespace && kind !== "Namespace" ? ` -n ${namespace}` : "";
  const command = `kubectl label --overwrite ${kind.toLowerCase()} ${name}${where} ${LABEL}=false`;
  return `To end the protection, first run: ${command}`;
}
