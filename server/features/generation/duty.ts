// The leader's duty of generating, changing and deleting. The rules' code is loaded once a policy has such a rule.
import type { ControllerContext, Duty } from "../../controller/duty.ts";
import { pause } from "../../support/time.ts";
import { hasBackgroundRules } from "../policies/background.ts";
import { StoredPolicies } from "../policies/cluster/stored.ts";
import type { Board } from "./board.ts";
import { expireObjects } from "./cleanup/ttl.ts";
import { createMetrics } from "./metrics.ts";
import { firstStart, loadRecords } from "./records.ts";

const LOAD_POLL_INTERVAL = 50;

export function backgroundDuty(context: ControllerContext, board: Board): Duty {
  const { client, installation } = context;
  const metrics = createMetrics(context.registry);

  return async (signal) => {
    board.forget();
    const [start, records] = await Promise.all([
      firstStart(client, installation, signal),
      loadRecords(client, installation, signal),
    ]);
    let isUsed = records.size > 0;
    let wake = (namespace?: string) => {
      isUsed ||=
        namespace !== undefined && stored.policiesIn(namespace).some(({ object }) => hasBackgroundRules(object));
    };
    const stored: StoredPolicies = new StoredPolicies(context, (namespace) => wake(namespace), { onlyKyvernos: true });

    async function runPolicies(): Promise<void> {
      // Until every kind has been listed, a policy that is missing may only be unread.
      while (!signal.aborted && !(stored.loaded && isUsed)) await pause(LOAD_POLL_INTERVAL, signal);
      if (signal.aborted) return;
      const { Policies } = await import("./policies.ts");
      const policies = new Policies({ context, metrics, stored, records, firstStart: start, board });
      wake = (namespace) => policies.wake(namespace);
      await policies.run(signal);
    }
    await Promise.all([stored.run(signal), runPolicies(), expireObjects(context, metrics, signal)]);
  };
}
