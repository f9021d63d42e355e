// The duty in this process, behind a client that a test can watch and break.
import { PassThrough } from "node:stream";
import { contextFor, inBackground } from "../../../../test/duties.ts";
import { supervise } from "../../../controller/supervise.ts";
import { KubeClient } from "../../../kube/client.ts";
import type { RawObject } from "../../../kube/object.ts";
import type { Call } from "../../../kube/transport.ts";
import { idOf } from "../../policies/cluster/id.ts";
import { Board } from "../board.ts";
import { backgroundDuty } from "../duty.ts";

export function startLeader(upstream: KubeClient, { fails = (_call: Call): boolean => false } = {}) {
  const client = new KubeClient(upstream.credentials);
  const open = client.transport.open.bind(client.transport);
  const held = new Set<() => void>();
  const board = new Board();
  const context = contextFor(client, { policies: { enabled: true, exceptionNamespaces: ["default"] } });

  client.transport.open = async (call) => {
    const { method = "GET", path, query } = call;
    if (leader.fails(call)) {
      leader.failed.push(path);
      throw new Error("the test has cut this call");
    }
    // A review stores nothing.
    if (method !== "GET" && !path.endsWith("reviews")) leader.writes.push(`${method} ${path}`);
    else if (!query?.["watch"]) leader.reads.push(path);
    const reply = await open(call);
    if (!query?.["watch"]) return reply;
    const body = new PassThrough();
    let sent: Promise<unknown> = Promise.resolve();
    const turn = () => leader.lags(path) && new Promise<void>((resume) => held.add(resume));
    reply.body.on("data", (chunk) => {
      sent = sent.then(turn).then(() => body.write(chunk));
    });
    reply.body.on("error", (error) => body.destroy(error)).on("end", () => void sent.then(() => body.end()));
    return {
      ...reply,
      body: Object.assign(
        body.on("error", () => {}),
        { text: async () => "" },
      ),
    } as never;
  };

  const leader = {
    fails,
    /** Whether the events of a watch on that path are held back. */
    lags: (_path: string) => false,
    writes: [] as string[],
    reads: [] as string[],
    failed: [] as string[],
    metrics: () => context.registry.metrics(),
    runs: (policy: RawObject) => board.get(idOf(policy), policy.metadata?.generation ?? 1),
    catchUp() {
      leader.lags = () => false;
      for (const resume of held) resume();
    },
    /** As in a crash, nothing more reaches the API server. */
    async kill() {
      leader.fails = () => true;
      await leader.stop();
    },
    stop: async () => {},
  };
  const duty = backgroundDuty(context, board);
  leader.stop = inBackground(async (signal) => {
    signal.addEventListener("abort", () => leader.catchUp());
    await supervise(duty, context.log)(signal);
    await client.close();
  });
  return leader;
}
