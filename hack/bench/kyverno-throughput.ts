// Pods judged a second on one core: Kyverno's pod-security policies, beside our own rule of that name.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { request } from "undici";
import { ENTRIES_PATH, type Advertisement } from "../../server/entries/entry.ts";
import { asRegistered } from "../../test/tokens.ts";
import { writePodSecurity } from "./support/kyverno.ts";
import { describeMachine, need, peakMemoryOf } from "./support/machine.ts";
import { NAMESPACE, reviewsOf } from "./support/pod-reviews.ts";
import { figure, judge, median, printTable } from "./support/report.ts";
import { startGatehouse, trusting, type Server } from "./support/servers.ts";
import { setStage, withLifetime, type Stage } from "./support/stage.ts";
import { typicalPod } from "./support/typical-pod.ts";
import { sideBySide, unverifiedIn, type Reviews } from "./support/wrk.ts";

const VARIETY = 200;
const WARM_UP_SECONDS = 6;

export function run(args: string[]): Promise<boolean> {
  need("taskset", "wrk");
  const options = { rounds: { type: "string", default: "5" }, seconds: { type: "string", default: "2" } } as const;
  const { values } = parseArgs({ args, options });
  return withLifetime(async (lifetime) => {
    const stage = await setStage(1, lifetime);
    const own = await startReplica(stage, "own", { rules: { "pod-security": { level: "restricted" } } });
    const loads = [await writeReviews(stage, true), await writeReviews(stage, false)];

    const results = [];
    for (const folder of ["pod-security", "pod-security-vpol"] as const) {
      const files = [await writePodSecurity(folder, stage.dir)];
      const server = await startReplica(stage, folder, { policies: { files } });
      for (const reviews of loads) {
        const race = (rounds: number, seconds: number) =>
          sideBySide([server.url, reviews], [own.url, reviews], rounds, seconds);
        await race(1, WARM_UP_SECONDS);
        const pairs = await race(Number(values.rounds), Number(values.seconds));
        const ratio = median(pairs.map(([policies, rule]) => policies.rate / rule.rate));
        results.push({
          folder,
          pods: reviews.allowed ? "compliant" : "violating",
          pairs,
          ratio,
          mib: peakMemoryOf(server.pid),
        });
      }
      await server.stop();
    }

    console.log(`\nTwo replicas share one core, over TLS; medians of ${values.rounds} rounds. ${describeMachine()}.`);
    printTable(
      results.map(({ folder, pods, pairs, ratio, mib }) => ({
        Policies: folder,
        Pods: pods,
        "Reviews/s": figure(median(pairs.map(([{ rate }]) => rate))),
        "With our rule": figure(median(pairs.map(([, { rate }]) => rate))),
        Ratio: figure(ratio, 2),
        "Peak MiB": figure(mib),
      })),
    );
    return judge([
      ...results
        .filter(({ folder }) => folder === "pod-security")
        .map(({ pods, ratio }) => ({ what: `rate for ${pods} Pods, over our rule's`, value: ratio, atLeast: 0.5 })),
      {
        what: "replies that were wrong, missing or handed off",
        value: unverifiedIn(results.flatMap(({ pairs }) => pairs.flat())),
        atMost: 0,
      },
    ]);
  });
}

/** Its `url` is the path that validates Pods. */
async function startReplica(stage: Stage, name: string, config: unknown): Promise<Server> {
  const file = join(stage.dir, `${name}.config.yaml`);
  await writeFile(file, JSON.stringify(config));
  const server = await startGatehouse(stage, [], [`--config=${file}`]);
  const dispatcher = trusting(stage);
  const reply = await request(new URL(ENTRIES_PATH, server.url), { dispatcher });
  const { entries } = (await reply.body.json()) as Advertisement;
  await dispatcher.close();
  const entry = entries.find(({ path }) => path.endsWith("/validate/pods"));
  return { ...server, url: new URL(`${asRegistered(entry?.path ?? "")}?timeout=5s`, server.url).href };
}

async function writeReviews(stage: Stage, allowed: boolean): Promise<Reviews> {
  const faults = allowed ? {} : { securityContext: undefined };
  const pods = Array.from({ length: VARIETY }, (_, index) => typicalPod(`web-${index}`, NAMESPACE, faults));
  const file = join(stage.dir, `pods-${allowed}.jsonl`);
  await writeFile(file, `${(await reviewsOf(stage, pods)).join("\n")}\n`);
  return { file, allowed };
}
