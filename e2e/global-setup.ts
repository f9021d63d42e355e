import { gatewayCrdsFrom } from "../server/dev/install/gateway-crds.ts";
import { HTTP_ROUTES } from "../server/features/hostnames/model/resources.ts";
import { kinds } from "../server/kube/kinds.ts";
import { SYSTEM_NAMESPACE } from "../test/names.ts";
import { client, kubectl, kubectlApply, passGate } from "./support/cluster.ts";
import { apply } from "./support/overlay.ts";
import { claimDomains, createTenant, TENANT } from "./support/tenant.ts";

/** Installs Gatehouse. No scenario runs unless the gate passes. */
export async function setup() {
  await refuseRealInstall();
  if (!(await client.served(HTTP_ROUTES))) await installGatewayApi();
  await createTenant();
  await apply();
  await passGate();
  await claimDomains();
}

export const teardown = () => client.close();

async function refuseRealInstall() {
  const installed = await client.get(kinds.Namespace, { name: SYSTEM_NAMESPACE });
  const leftByTheSuite = await client.get(kinds.Namespace, { name: TENANT });
  if (!installed || leftByTheSuite) return;
  throw new Error("This cluster already runs Gatehouse, and the suite would uninstall it. Use a throwaway cluster.");
}

async function installGatewayApi() {
  await kubectlApply(await gatewayCrdsFrom(process.env.GATEWAY_API_CRDS));
  await kubectl("wait", "crd", "--all", "--for=condition=Established");
}
