// How long a change of one rule holds a replica's serving thread, among many Pod rules, and what the replica advertises.
//   npm run bench -- rule-changes [--rules 300]
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { parseArgs } from "node:util";
import * as today from "../../server/index.ts";
import { activate } from "../../server/ruleset/activate.ts";
import { CurrentRuleSet } from "../../server/ruleset/current.ts";
import { buildRuleSet } from "../../server/ruleset/rule-set.ts";
import { LIBRARY } from "../../server/ruleset/traits.ts";
import { parseConfig } from "../../test/config.ts";
import { buildRelease, RELEASE } from "../../test/upgrade/release.ts";
import { describeMachine } from "./support/machine.ts";
import { figure, judge, median, printTable } from "./support/report.ts";

const ROUNDS = 9;

function podRule({ definePodRule }: typeof today, index: number, revision = 0) {
  const label = `example.com/label-${index}-${revision}`;
  return definePodRule({
    name: `rule-${index}`,
    skipIf: `!object.metadata.?labels[?"${label}"].hasValue()`,
    validate: ({ metadata }) =>
      metadata.labels?.[label] ? [{ code: "label", field: "metadata.labels", message: "No.", remedy: "Drop it." }] : [],
    probe: { object: { metadata: { labels: { [label]: "a" } }, spec: { containers: [{ name: "a", image: "a" }] } } },
  });
}

interface Timing {
  /** The longest that any other work had to wait for the thread. */
  held: number;
  total: number;
}

async function timed(work: () => unknown): Promise<Timing> {
  const start = performance.now();
  let [held, turnAt, isDone] = [0, start, false];
  void Promise.resolve(work()).then(() => (isDone = true));
  while (!isDone) {
    await setImmediate();
    held = Math.max(held, performance.now() - turnAt);
    turnAt = performance.now();
  }
  return { held, total: performance.now() - start };
}

const medianOf = (timings: Timing[]): Timing => ({
  held: median(timings.map(({ held }) => held)),
  total: median(timings.map(({ total }) => total)),
});

export async function run(args: string[]): Promise<boolean> {
  const count = Number(parseArgs({ args, options: { rules: { type: "string", default: "300" } } }).values.rules);
  if (!Number.isInteger(count) || count < 1) throw new Error("--rules takes a whole number from 1");
  console.log(`One change among ${count} Pod rules, median of ${ROUNDS}. ${describeMachine()}`);
  const config = parseConfig();

  const root = await buildRelease();
  const [released, { buildRuleSet: rebuild }] = await Promise.all(
    ["index.js", "admission/rule-set.js"].map((file) => import(join(root, "dist", file))),
  );
  const theirs = Array.from({ length: count }, (_, index) => podRule(released, index));
  const { entries, sharedEntries } = rebuild([], config, { rules: theirs });
  const rebuilds: Timing[] = [];
  for (let round = 1; round <= ROUNDS; round++)
    rebuilds.push(await timed(() => rebuild([], config, { rules: theirs })));
  const before = { ...medianOf(rebuilds), advertised: { entries, sharedEntries } };

  const current = new CurrentRuleSet(buildRuleSet([], config), config, async () => () => {});
  const change = (index: number, generation: number) =>
    current.set(`rule-${index}`, { generation, rules: activate(podRule(today, index, generation), config, LIBRARY) });
  await Promise.all(Array.from({ length: count }, (_, index) => change(index, 0)));
  const changes: Timing[] = [];
  for (let round = 1; round <= ROUNDS; round++) changes.push(await timed(() => change(0, round)));
  const now = { ...medianOf(changes), advertised: { entries: current.value.entries } };

  const bytesOf = ({ advertised }: typeof now) => Buffer.byteLength(JSON.stringify(advertised));
  const rowOf = (name: string, result: typeof now) => ({
    Build: name,
    "Thread held (ms)": figure(result.held, 1),
    "In all (ms)": figure(result.total, 1),
    "/entries (kB)": figure(bytesOf(result) / 1000),
  });
  printTable([rowOf(`${RELEASE}, a whole rebuild`, before), rowOf("This one", now)]);
  return judge([
    { what: `Thread held, as a share of ${RELEASE}'s`, value: now.held / before.held, atMost: 0.05 },
    { what: `/entries, as a share of ${RELEASE}'s`, value: bytesOf(now) / bytesOf(before), atMost: 0.1 },
  ]);
}
