// Pods judged a second on one core: five library rules, beside OPA with the same checks.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { request } from "undici";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { generatePods, OTHER_EDITS, SECURITY_EDITS } from "../../test/library/generate.ts";
import { FIVE_RULES } from "../../test/library/objects.ts";
import { asRegistered } from "../../test/tokens.ts";
import { describeMachine, need, peakMemoryOf } from "./support/machine.ts";
import { NAMESPACE, reviewsOf } from "./support/pod-reviews.ts";
import { figure, judge, median, printTable } from "./support/report.ts";
import { OPA, rival, startGatehouse, startOpaWith, trusting, type Server } from "./support/servers.ts";
import { setStage, withLifetime, type Stage } from "./support/stage.ts";
import { typicalPod } from "./support/typical-pod.ts";
import { unverifiedIn, wrk, type Reviews, type Run } from "./support/wrk.ts";

const VARIETY = 200;
const WARM_UP_SECONDS = 3;

export function run(args: string[]): Promise<boolean> {
  need("taskset", "wrk", OPA);
  const { values } = parseArgs({
    args,
    options: { rounds: { type: "string", default: "11" }, seconds: { type: "string", default: "2" } },
  });
  return withLifetime(async (lifetime) => {
    const stage = await setStage(1, lifetime);
    const servers = [await startReplica(stage), await startOpaWith(stage, [rival("library.rego")])];
    const { compared, disagreements } = await compareVerdicts(stage, servers);

    const results = [];
    for (const allowed of [true, false]) {
      const reviews = await writeReviews(stage, allowed);
      const runs: Run[][] = servers.map(() => []);
      for (const { url } of servers) await wrk(url, reviews, WARM_UP_SECONDS);
      for (let round = 0; round < Number(values.rounds); round++) {
        for (const [index, { url }] of servers.entries())
          runs[index]?.push(await wrk(url, reviews, Number(values.seconds)));
      }
      const [ours = [], theirs = []] = runs;
      // Round by round, so that a slow spell of the machine falls on both sides.
      const ratio = (of: keyof Run) => median(ours.map((one, round) => one[of] / (theirs[round]?.[of] ?? NaN)));
      results.push({ allowed, runs, ratio });
    }

    console.log(`\nOne pinned core, 32 connections, TLS; medians of ${values.rounds} rounds. ${describeMachine()}.`);
    printTable(
      results.flatMap(({ allowed, runs }) =>
        servers.map(({ name, pid }, index) => {
          const typical = (of: keyof Run, digits = 0) =>
            figure(median(runs[index]?.map((one) => one[of]) ?? []), digits);
          return {
            Server: name,
            Pods: allowed ? "compliant" : "violating",
            "Reviews/s": typical("rate"),
            "p50 / p99 ms": `${typical("p50", 1)} / ${typical("p99", 1)}`,
            "Peak MiB": figure(peakMemoryOf(pid)),
          };
        }),
      ),
    );
    const allRuns = results.flatMap(({ runs }) => runs.flat());
    return judge([
      ...results.map(({ allowed, ratio }) => ({
        what: `rate for ${allowed ? "compliant" : "violating"} Pods, over OPA's`,
        value: ratio("rate"),
        atLeast: 3,
      })),
      ...results
        .filter(({ allowed }) => !allowed)
        .map(({ ratio }) => ({ what: "p99 for violating Pods, over OPA's", value: ratio("p99"), atMost: 2 })),
      { what: `verdicts that differ, of ${compared} generated Pods`, value: disagreements, atMost: 0 },
      { what: "replies that were wrong, missing or handed off", value: unverifiedIn(allRuns), atMost: 0 },
    ]);
  });
}

async function startReplica(stage: Stage): Promise<Server> {
  const config = { rules: FIVE_RULES };
  const file = join(stage.dir, "library.yaml");
  await writeFile(file, JSON.stringify(config));
  const { entries } = await loadRuleSet(parseConfig(config));
  const entry = entries.find(({ path }) => path.endsWith("/validate/pods"));
  const server = await startGatehouse(stage, [], [`--config=${file}`]);
  return { ...server, url: new URL(`${asRegistered(entry?.path ?? "")}?timeout=5s`, server.url).href };
}

async function writeReviews(stage: Stage, allowed: boolean): Promise<Reviews> {
  const faults = allowed ? {} : { image: "nginx", securityContext: undefined };
  const pods = Array.from({ length: VARIETY }, (_, index) => typicalPod(`web-${index}`, NAMESPACE, faults));
  const file = join(stage.dir, `pods-${allowed}.jsonl`);
  await writeFile(file, `${(await reviewsOf(stage, pods)).join("\n")}\n`);
  return { file, allowed };
}

async function compareVerdicts(stage: Stage, servers: readonly Server[]) {
  const reviews = await reviewsOf(stage, generatePods(500, 134, [...SECURITY_EDITS, ...OTHER_EDITS]));
  const options = { method: "POST", dispatcher: trusting(stage), headers: { "content-type": "application/json" } };
  let disagreements = 0;
  for (const body of reviews) {
    const verdicts = new Set<boolean>();
    for (const { url } of servers) {
      const reply = await request(url, { ...options, body });
      verdicts.add(((await reply.body.json()) as { response: { allowed: boolean } }).response.allowed);
    }
    if (verdicts.size > 1) disagreements++;
  }
  await options.dispatcher.close();
  return { compared: reviews.length, disagreements };
}
