// Replicas never write, so the leader collects what they have verified and keeps the record.
import { isDeepStrictEqual } from "node:util";
import { findReadyReplicas } from "../../../controller/audit/replicas.ts";
import type { ControllerContext, Duty } from "../../../controller/duty.ts";
import { REPLICA_TIMEOUT, targetOf } from "../../../controller/targets.ts";
import { kinds } from "../../../kube/kinds.ts";
import { Connections, exchange } from "../../../probe/connection.ts";
import { messageOf } from "../../../support/errors.ts";
import { pause, SECOND } from "../../../support/time.ts";
import { dataWith, entriesIn, entriesSchema, merged, NEWS_PATH, recordRef, type Entry } from "./record.ts";

/** A replica that crashes loses at most the verifications of this interval. */
const INTERVAL = SECOND;

/** The replicas and their certificate are looked up again after this many passes. */
const PASSES = 5;

export function recordDuty({ client, config, installation, log }: ControllerContext): Duty {
  const ref = recordRef(installation);

  /** Guarded by the version that was read, so it is safe with two leaders. */
  async function write(news: Entry[], signal: AbortSignal): Promise<void> {
    const stored = await client.get(kinds.Secret, ref, { signal });
    const data = dataWith(merged([...entriesIn(stored), ...news], Date.now() - config.signatures.verifiedFor));
    if (!stored) await client.create(kinds.Secret, { metadata: ref, data }, { signal });
    else if (!isDeepStrictEqual(stored.data, data))
      await client.replace(kinds.Secret, { metadata: stored.metadata, data }, { signal });
  }

  async function collect(connections: Connections, signal: AbortSignal): Promise<void> {
    const { all, ca, token } = await findReadyReplicas(client, installation, signal);
    for (let pass = 0; pass < PASSES && !signal.aborted; pass++) {
      // One that drains is asked too. One that does not answer keeps its news for later.
      const answers = await Promise.allSettled(
        all.map(async (replica) => {
          const target = { ...targetOf(replica, installation, ca), connections, timeout: REPLICA_TIMEOUT };
          return entriesSchema.parse(await exchange(target, NEWS_PATH, { token }, signal));
        }),
      );
      const news = answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value : []));
      // Every replica reads the record again after each write, so tenants' policies cause few.
      if (news.some(({ tenant }) => !tenant || pass === 0)) await write(news, signal);
      await pause(INTERVAL, signal);
      if (answers.length === 0 || answers.some(({ status }) => status === "rejected")) return;
    }
  }

  return async (signal) => {
    let lastFailure;
    while (!signal.aborted) {
      const connections = new Connections({ keepAlive: true });
      const failure = await collect(connections, signal).then(() => undefined, messageOf);
      connections.destroy();
      if (failure && failure !== lastFailure && !signal.aborted) log.warn(`cannot record verified images: ${failure}`);
      if (failure) await pause(INTERVAL, signal);
      lastFailure = failure;
    }
  };
}
