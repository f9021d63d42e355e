// The memory that a controller needs for many settled Domains, and how soon it works after a cold start.
//   npm run bench -- controller [--domains 100000] [--limit-mib 1024]
import { parseArgs } from "node:util";
import { exitError, launch, newLog } from "../../server/dev/child.ts";
import { startControlPlane } from "../../server/dev/control-plane/control-plane.ts";
import { installBase } from "../../server/dev/install/install.ts";
import { LOOPBACK } from "../../server/dev/ports.ts";
import { CLI } from "../../server/dev/supervisor/processes.ts";
import { SECOND } from "../../server/support/time.ts";
import { Tenant } from "../../test/hostnames/tenant.ts";
import { CONTROLLER } from "../../test/names.ts";
import { createCgroup } from "./support/cgroup.ts";
import { describeMachine, peakMemoryOf } from "./support/machine.ts";
import { figure, printTable } from "./support/report.ts";
import { seed } from "./support/seed.ts";
import { withLifetime } from "./support/stage.ts";
import { tenantsOf } from "./support/tenants.ts";

export function run(args: string[]): Promise<boolean> {
  const { values } = parseArgs({
    args,
    options: { domains: { type: "string", default: "100000" }, "limit-mib": { type: "string", default: "1024" } },
  });
  const [count, limit] = [Number(values.domains), Number(values["limit-mib"])];

  return withLifetime(async (lifetime) => {
    const cgroup = createCgroup(limit);
    lifetime.onStop(async () => cgroup.remove());
    const plane = await startControlPlane();
    const { client, dir, serviceAccount, stop } = plane;
    lifetime.onStop(stop);
    await installBase(client);
    await seed(plane, tenantsOf(count));
    const newcomer = await Tenant.create(client, "newcomer");

    const [command = "", ...prefix] = cgroup.prefix;
    const program = {
      name: "the controller",
      command,
      args: [...prefix, process.execPath, CLI, "controller", `--host=${LOOPBACK}`, "--metrics-port=0"],
      env: { PATH: process.env["PATH"], ...(await serviceAccount(CONTROLLER)).env },
      log: newLog(dir, "controller"),
    };
    const startedAt = performance.now();
    const child = launch(program);
    lifetime.onStop(() => child.stop());
    await newcomer.claim("newcomer.example");
    const ended = await Promise.race([newcomer.until("newcomer.example", "Granted"), child.exited]);
    if (ended) throw exitError(program, ended);

    console.log(`\nOne controller, limited to ${limit} MiB. ${describeMachine()}.`);
    printTable([
      {
        Domains: figure(count),
        "Peak MiB": figure(peakMemoryOf(child.pid)),
        "First grant after, s": figure((performance.now() - startedAt) / SECOND, 1),
      },
    ]);
    return true;
  });
}
