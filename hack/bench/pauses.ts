// Writes through an API server that stands still or restarts, with the default trust limit.
import { parseArgs } from "node:util";
import { messageOf } from "../../server/support/errors.ts";
import { pause, SECOND } from "../../server/support/time.ts";
import { verdictOf, whileWriting } from "../../test/load/writers.ts";
import { applyDomainAndRoute } from "../../test/tenants.ts";
import { GRACE, isWrongAdmission, NEEDS_SERVICE, pauseApiServer, startTarget } from "./support/disruptions.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, printTable } from "./support/report.ts";
import { withLifetime } from "./support/stage.ts";

/** Longer than a full watch, which is how long a stale cache would otherwise take to recover. */
const WATCH_FOR = 25 * SECOND;

export function run(args: string[]): Promise<boolean> {
  const { values } = parseArgs({ args, options: { seconds: { type: "string", default: "30,75,300" } } });
  const lengths = values.seconds.split(",").map(Number);
  if (!lengths.every((length) => length > 0)) throw new Error("--seconds needs numbers above zero, such as 30,75");

  return withLifetime(async (lifetime) => {
    const { system, writes } = await startTarget([NEEDS_SERVICE], {}, lifetime);
    const unready = new Set<object>();
    system.replicas.on("change", () => system.replicas.members.forEach((one) => one.ready || unready.add(one)));

    async function measure(event: string, interrupt: () => Promise<void>) {
      console.error(event);
      unready.clear();
      let [countFrom, before, newDomain] = [0, 0, ""];
      const { failures, writes: all } = await whileWriting(writes, async (tally) => {
        await pause(SECOND);
        await interrupt();
        countFrom = Date.now() + GRACE;
        await pause(GRACE);
        before = tally.writes;
        const apply = applyDomainAndRoute(system.client, `after-${countFrom}.example`).then(verdictOf, messageOf);
        [newDomain] = await Promise.all([apply, pause(WATCH_FOR)]);
      });
      const late = failures.filter(({ sentAt }) => sentAt >= countFrom);
      for (const { problem } of late.slice(0, 3)) console.error(`  ${problem}`);
      const wrong = failures.filter(isWrongAdmission).length;
      return {
        event,
        writes: all - before,
        failed: late.length + Number(newDomain !== "admitted"),
        newDomain,
        wrong,
        unready: unready.size,
      };
    }

    const trials = [await measure("A restart", () => system.apiServer.restart())];
    trials.push(await measure("A restart that takes 30 s", () => system.apiServer.restart(30 * SECOND)));
    for (const length of lengths) {
      trials.push(await measure(`A pause of ${length} s`, () => pauseApiServer(system, length * SECOND)));
    }

    console.log(`\nTwo replicas and eight writers. ${describeMachine()}.`);
    printTable(
      trials.map((trial) => ({
        Event: trial.event,
        "Writes from 1 s after it": figure(trial.writes),
        Failed: figure(trial.failed),
        "A new Domain and its route": trial.newDomain,
        "Replicas that turned unready": figure(trial.unready),
      })),
    );
    const total = (of: "failed" | "wrong") => trials.reduce((sum, trial) => sum + trial[of], 0);
    return judge([
      { what: "failed writes, from 1 s after the API server answers", value: total("failed"), atMost: 0 },
      { what: "wrong admissions, at any time", value: total("wrong"), atMost: 0 },
    ]);
  });
}
