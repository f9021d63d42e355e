import { availableParallelism } from "node:os";
import type { Lifetime } from "../../../server/dev/lifetime.ts";
import type { System } from "../../../server/dev/system.ts";
import { waitUntil } from "../../../server/dev/wait.ts";
import { HTTP_ROUTES } from "../../../server/features/hostnames/model/resources.ts";
import { pathOf } from "../../../server/kube/client.ts";
import { kinds } from "../../../server/kube/kinds.ts";
import type { RawObject } from "../../../server/kube/object.ts";
import { CONFIGURATION, DISABLED_ANNOTATION, SYSTEM_NAMESPACE, WEBHOOK } from "../../../test/names.ts";
import { startBareFastify } from "./servers.ts";
import { prepareGround } from "./stage.ts";

export const WEBHOOKS = ["none", "bare", "gatehouse"] as const;
export type Webhook = (typeof WEBHOOKS)[number];

/** How the API server answers a forbidden route. The bare handler gives no code, which makes it 400. */
const STATUS = { none: 201, bare: 400, gatehouse: 403 };

/** Returns the way to choose which webhook checks HTTPRoutes. It needs a route that both refuse, to see the change. */
export async function webhookSwitch({ client, dir }: System, lifetime: Lifetime) {
  const ground = await prepareGround(dir, lifetime);
  // On any core, like the replica that it is compared with.
  const { url } = await startBareFastify(ground, `0-${availableParallelism() - 1}`);
  const port = Number(new URL(url).port);
  const bare = {
    name: "bare.gatehouse.dev",
    clientConfig: { service: { namespace: SYSTEM_NAMESPACE, name: WEBHOOK, port }, caBundle: btoa(ground.pem.ca) },
    rules: [{ apiGroups: [HTTP_ROUTES.group], apiVersions: ["v1"], resources: ["httproutes"], operations: ["CREATE"] }],
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };

  return async (webhook: Webhook, forbidden: RawObject): Promise<void> => {
    const metadata = { annotations: { [DISABLED_ANNOTATION]: webhook === "gatehouse" ? null : "true" } };
    const webhooks = webhook === "bare" ? [bare] : [];
    await client.patch(kinds.ValidatingWebhookConfiguration, { name: CONFIGURATION }, "merge", { metadata, webhooks });
    const path = pathOf(HTTP_ROUTES, { namespace: forbidden.metadata?.namespace });
    const dryRun = { method: "POST", path, query: { dryRun: "All" }, body: forbidden } as const;
    await waitUntil(`the webhook is ${webhook}`, async () => (await client.send(dryRun)).status === STATUS[webhook]);
  };
}
