// What a write of 3 MiB, with one list or map blown up, costs a replica under each rule.
//   npm run bench -- huge [--rule NAME] [--write NAME,NAME] [--sample N] [--every]
import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { request, type Agent } from "undici";
import { probeRequest } from "../../server/entries/evidence.ts";
import { ENVELOPE, type AdmissionResponse } from "../../server/kube/admission-review.ts";
import { isKind } from "../../server/kube/object.ts";
import { MIB } from "../../server/support/bytes.ts";
import { SECOND } from "../../server/support/time.ts";
import { loadRuleSet, parseConfig } from "../../test/config.ts";
import { Filler, HUGE_WRITES } from "../../test/library/huge.ts";
import type { Fields } from "../../test/library/objects.ts";
import { asRegistered } from "../../test/tokens.ts";
import { describeMachine, memoryOf, need, peakMemoryOf, resetPeak } from "./support/machine.ts";
import { SHIPPED } from "./support/overlay.ts";
import { figure, judge, printTable } from "./support/report.ts";
import { startGatehouse, trusting } from "./support/servers.ts";
import { setStage, withLifetime, type Stage } from "./support/stage.ts";

const WRITE = new Filler(3 * MIB - 4096);

/** The most that etcd stores by default, and so the largest old object. */
const STORED = new Filler(1.5 * MIB);

const DEADLINE = 4 * SECOND;
const AT_ONCE = 8;

/** The rules that are on together, and the write that they are sent. */
interface Trial {
  rules: string[];
  write: string;
  make: (fill: Filler) => Fields;
}

export function run(args: string[]): Promise<boolean> {
  need("taskset");
  const text = { type: "string" } as const;
  const { values } = parseArgs({
    args,
    options: { rule: text, write: text, sample: text, every: { type: "boolean" } },
  });
  const all = trialsOf(values.rule, values.every).filter(
    ({ write }) => values.write?.split(",").includes(write) ?? true,
  );
  const step = Math.ceil(all.length / Number(values.sample ?? all.length));
  const trials = all.filter((_, index) => index % step === 0);
  if (trials.length === 0) {
    console.error("usage: npm run bench -- huge [--rule NAME] [--write NAME,NAME] [--sample N] [--every]");
    console.error(`The rules are ${Object.keys(HUGE_WRITES).join(", ")}.`);
    process.exit(2);
  }

  return withLifetime(async (lifetime) => {
    const stage = await setStage(1, lifetime);
    await grantLookups(stage);
    const results: (Trial & Awaited<ReturnType<typeof measure>>)[] = [];
    for (const trial of trials) results.push({ ...trial, ...(await measure(stage, trial)) });

    console.log(`\nA new replica for each row, on one pinned core. ${describeMachine()}.`);
    printTable(
      results.map(({ rules, write, bytes, verdict, ms, rise, updateRise, peak }) => ({
        Rules: rules.length > 2 ? `${rules[0]} and ${rules.length - 1} more` : rules.join(", "),
        "Blown up": write,
        "Review, MiB": figure(bytes / MIB, 1),
        Verdict: verdict,
        "Slowest ms": figure(ms),
        "Rise, MiB": figure(rise),
        "After an update too": figure(updateRise),
        "Peak with eight": figure(peak),
      })),
    );
    const most = (of: "ms" | "updateRise" | "peak") => Math.round(Math.max(...results.map((one) => one[of])));
    return judge([
      { what: "slowest verdict on a create or an update, in ms", value: most("ms"), atMost: DEADLINE },
      { what: "largest rise in peak memory from a create or an update, in MiB", value: most("updateRise"), atMost: 99 },
      { what: `highest peak with ${AT_ONCE} at once, in MiB`, value: most("peak"), atMost: SHIPPED.memoryLimitMib },
      { what: "replies without a verdict", value: results.reduce((sum, one) => sum + one.undecided, 0), atMost: 0 },
    ]);
  });
}

/** Rules that are sent the same write are on together, which costs more than each alone and saves many starts. */
function trialsOf(only: string | undefined, isEachAlone = false): Trial[] {
  const trials = new Map<unknown, Trial>();
  for (const [rule, { writes }] of Object.entries(HUGE_WRITES)) {
    if (rule !== (only ?? rule)) continue;
    for (const [write, make] of Object.entries(writes)) {
      const isMutator = /^(default-|image-mirror)/.test(rule);
      const key = `${isEachAlone ? rule : isMutator} ${String(make(new Filler(0))["kind"])} ${write}`;
      if (!trials.get(key)?.rules.push(rule)) trials.set(key, { rules: [rule], write, make });
    }
  }
  return [...trials.values()];
}

async function grantLookups({ client }: Stage): Promise<void> {
  const path = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
  const roleRef = { kind: "ClusterRole", name: "cluster-admin" };
  const subjects = [{ kind: "Group", name: "system:serviceaccounts" }];
  await client.call({ method: "POST", path, body: { metadata: { name: "lookups" }, roleRef, subjects } });
}

async function measure(stage: Stage, { rules, write, make }: Trial) {
  console.error(`${rules.join(", ")}: ${write}`);
  const on = rules.map((name) => [name, { ...HUGE_WRITES[name]?.options, mode: "enforce" }]);
  const config = { rules: Object.fromEntries(on), domains: { unclaimed: "Deny" } };
  const file = join(stage.dir, "huge.yaml");
  await writeFile(file, JSON.stringify(config));

  const placed = (fill: Filler) => {
    const made = make(fill);
    return { ...made, metadata: { ...(made["metadata"] as Fields), namespace: "default" } };
  };
  const object = placed(WRITE);
  const { entries } = await loadRuleSet(parseConfig(config));
  const entry = entries.find(
    ({ probe, rules: names }) => names.includes(rules[0] ?? "") && !probe.subresource && isKind(object, probe.resource),
  );
  if (!entry) throw new Error(`no entry runs ${rules[0]} on the write "${write}"`);
  const reviewOf = (operation: "CREATE" | "UPDATE", oldObject?: Fields) => {
    const sent = { ...probeRequest({ ...entry.probe, operation, oldObject }, object), uid: randomUUID() };
    return Buffer.from(JSON.stringify({ ...ENVELOPE, request: sent }));
  };
  const [create, update] = [reviewOf("CREATE"), reviewOf("UPDATE", placed(STORED))];

  const server = await startGatehouse(stage, [], [`--config=${file}`]);
  const url = new URL(`${asRegistered(entry.path)}?timeout=5s`, server.url).href;
  const agent = trusting(stage);
  try {
    const before = memoryOf(server.pid);
    resetPeak(server.pid);
    const created = await post(url, create, agent);
    const rise = peakMemoryOf(server.pid) - before;
    const updated = await post(url, update, agent);
    const updateRise = peakMemoryOf(server.pid) - before;
    const together = await Promise.all(Array.from({ length: AT_ONCE }, () => post(url, create, agent)));
    const undecided =
      [created, updated].filter(({ verdict }) => verdict === "handed off").length +
      [created, updated, ...together].filter(({ verdict }) => verdict === "undecided").length;
    const [ms, peak] = [Math.max(created.ms, updated.ms), peakMemoryOf(server.pid)];
    return { bytes: create.length, verdict: created.verdict, ms, rise, updateRise, peak, undecided };
  } finally {
    await agent.close();
    await server.stop();
  }
}

/** Like the API server, it sends a call that was handed off again, up to ten times. */
async function post(url: string, body: Buffer, dispatcher: Agent) {
  const startedAt = performance.now();
  const ended = (verdict: string) => ({ verdict, ms: performance.now() - startedAt });
  for (let tries = 0; tries <= 10; tries++) {
    const reply = await request(url, { method: "POST", body, dispatcher }).catch(() => undefined);
    if (!reply) return ended("undecided");
    const text = await reply.body.text();
    if (reply.statusCode === 503) continue;
    if (reply.statusCode !== 200) return ended("undecided");
    const { allowed, status } = (JSON.parse(text) as { response: AdmissionResponse }).response;
    return ended(allowed ? "admitted" : status?.code === 403 ? "refused" : "undecided");
  }
  return ended("handed off");
}
