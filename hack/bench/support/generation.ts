import type { Lifetime } from "../../../server/dev/lifetime.ts";
import type { Supervisor } from "../../../server/dev/supervisor/supervisor.ts";
import type { System } from "../../../server/dev/system.ts";
import { waitUntil } from "../../../server/dev/wait.ts";
import { kinds } from "../../../server/kube/kinds.ts";
import type { RawObject } from "../../../server/kube/object.ts";
import { CONTROLLER } from "../../../test/names.ts";
import { readyOf, untilPoliciesAreChecked } from "../../../test/policies/cluster.ts";
import { kindOfPolicy, KIT_RIGHTS, PULL_SECRET } from "../../../test/policies/generation.ts";
import { grantRights } from "../../../test/rbac.ts";
import { startSystem } from "../../../test/system.ts";

/** A system whose controller may generate the starter kit. */
export async function startGenerating(controllers: number, lifetime: Lifetime): Promise<System> {
  const config = { domains: { enabled: false }, policies: { enabled: true } };
  const system = await startSystem({ config, replicas: 1, controllers, gatewayCrds: false });
  lifetime.onStop(system.stop);
  await grantRights(system.client, CONTROLLER, KIT_RIGHTS);
  await system.client.create(kinds.Secret, PULL_SECRET);
  await untilPoliciesAreChecked(system.client);
  return system;
}

export async function untilReady({ client }: System, policy: RawObject): Promise<void> {
  const isReady = async () =>
    readyOf(await client.get(kindOfPolicy(policy), policy.metadata ?? {}))?.["status"] === "True";
  await waitUntil("the policy is ready", isReady);
}

/** The sum of a controller's series that start so. */
export async function metricOf({ metricsPort }: Supervisor, start: string): Promise<number> {
  const text = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  const lines = text.split("\n").filter((line) => line.startsWith(start));
  return lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}

export const WRITES = "gatehouse_background_writes_total";
