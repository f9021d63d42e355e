// A replica's memory, when a rule and a policy each look up one ConfigMap and many large ones come beside them.
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { rbacFor } from "../../server/bundle/rbac.ts";
import { DEFAULT_INSTALLATION } from "../../server/config/installation.ts";
import { install } from "../../server/dev/install/install.ts";
import { waitUntil } from "../../server/dev/wait.ts";
import { kinds } from "../../server/kube/kinds.ts";
import { pause, SECOND } from "../../server/support/time.ts";
import { dryRunOn, verdictOf } from "../../test/load/writers.ts";
import { applyPolicy, matching, untilPoliciesAreChecked, validating } from "../../test/policies/cluster.ts";
import { startSystem } from "../../test/system.ts";
import { describeMachine, memoryOf } from "./support/machine.ts";
import { figure, judge, printTable } from "./support/report.ts";

const MODULE = fileURLToPath(new URL("../../test/modules/known-teams.ts", import.meta.url));
const namespace = "platform";

/** V8 gives back what the start took only after it has been idle, and that fall would hide a rise. */
const SETTLING = 60 * SECOND;

export async function run(args: string[]): Promise<boolean> {
  const { values } = parseArgs({ args, options: { others: { type: "string", default: "200" } } });
  const others = Number(values.others);
  if (!Number.isInteger(others) || others < 1) throw new Error("--others takes a whole number from 1");

  const config = { modules: [MODULE], domains: { enabled: false }, policies: { enabled: true } };
  const system = await startSystem({ config, replicas: 1, controllers: 1, gatewayCrds: false });
  try {
    const { client, replicas } = system;
    const memory = () => memoryOf(replicas.members[0]?.pid ?? 0);
    const store = (name: string, data: Record<string, string>) =>
      client.apply(kinds.ConfigMap, { metadata: { namespace, name }, data }, "bench");
    const verdict = async (team: string) => {
      const metadata = { namespace, name: "one", labels: { team } };
      return verdictOf(await dryRunOn(client, kinds.ServiceAccount, { metadata }));
    };
    /** A watch is in order, so once the replica has seen this change it has seen all before it. */
    async function admitOnly(team: string, former: string): Promise<void> {
      await store("teams", { [team]: "yes", [former]: "yes" });
      await waitUntil(`${team} is known`, async () => (await verdict(team)) === "admitted");
      await store("teams", { [team]: "yes" });
      await waitUntil(`${former} is not`, async () => (await verdict(former)) === "refused");
    }

    // With the right to all of them, only the lookups' scope keeps the others out.
    const lookups = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch"] }];
    await install(client, rbacFor({ lookups, audits: [], probes: [], clusterProbes: [] }, DEFAULT_INSTALLATION));
    await untilPoliciesAreChecked(client);
    await store("teams", { shop: "yes" });
    const known = `object.metadata.labels.team in resource.Get("v1", "configmaps", "${namespace}", "teams").data`;
    await applyPolicy(client, validating("known-team", known, { matchConstraints: matching(["serviceaccounts"]) }));
    await waitUntil("the policy refuses", async () => {
      const metadata = { namespace, name: "one", labels: { team: "nobody" } };
      return JSON.stringify(await dryRunOn(client, kinds.ServiceAccount, { metadata })).includes("known-team says no");
    });
    await admitOnly("blog", "shop");

    await pause(SETTLING);
    const before = memory();
    for (let count = 0; count < others; count++) await store(`other-${count}`, { filler: "x".repeat(500_000) });
    await admitOnly("news", "blog");
    const after = memory();

    console.log(`\nOne replica, with a module and a policy that look up one ConfigMap. ${describeMachine()}.`);
    printTable([
      { "Other ConfigMaps of 500 kB": "0", "Memory, MiB": figure(before, 1) },
      { "Other ConfigMaps of 500 kB": figure(others), "Memory, MiB": figure(after, 1) },
    ]);
    return judge([{ what: "memory that the others add, in MiB", value: after - before, atMost: 9.99 }]);
  } finally {
    await system.stop();
  }
}
