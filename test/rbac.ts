import { install } from "../server/dev/install/install.ts";
import type { KubeClient } from "../server/kube/client.ts";
import type { Fields } from "../server/support/json.ts";
import { SYSTEM_NAMESPACE } from "./names.ts";

/** Gives the rules to a service account of the installation's namespace: everywhere, or in one namespace. */
export async function grantRights(
  client: KubeClient,
  account: string,
  rules: Fields[],
  namespace?: string,
): Promise<void> {
  const [group, kind] = ["rbac.authorization.k8s.io", namespace ? "Role" : "ClusterRole"];
  const name = `${account}-${String(rules[0]?.["resources"])}`.replaceAll(/[*,/]/g, "-");
  const common = { apiVersion: `${group}/v1`, metadata: { name, namespace } };
  const subjects = [{ kind: "ServiceAccount", name: account, namespace: SYSTEM_NAMESPACE }];
  await install(client, [
    { ...common, kind, rules },
    { ...common, kind: `${kind}Binding`, roleRef: { apiGroup: group, kind, name }, subjects },
  ]);
}
