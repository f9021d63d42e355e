// How long a change of one rule holds a replica's serving thread, among many Pod rules, and what the replica advertises.
//   npm run bench -- rule-changes [--rules 300]
import { join } from "node:path";
import { parseArgs } from "node:util";
import * as today from "../../server/index.ts";
import { activate } from "../../server/ruleset/activate.ts";
import { buildRuleSet, withRules } from "../../server/ruleset/rule-set.ts";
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

function medianMs(work: (round: number) => unknown): number {
  const times = Array.from({ length: ROUNDS }, (_, round) => {
    const start = performance.now();
    work(round);
    return performance.now() - start;
  });
  return median(times);
}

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
  const before = { ms: medianMs(() => rebuild([], config, { rules: theirs })), advertised: { entries, sharedEntries } };

  const base = buildRuleSet([], config);
  const revisions = Array.from({ length: count }, (_, index) => activate(podRule(today, index), config, LIBRARY));
  let ruleSet = withRules(base, revisions.flat(), config);
  const ms = medianMs((round) => {
    revisions[0] = activate(podRule(today, 0, round + 1), config, LIBRARY);
    ruleSet = withRules(base, revisions.flat(), config, ruleSet);
  });
  const now = { ms, advertised: { entries: ruleSet.entries } };

  const bytesOf = ({ advertised }: typeof now) => Buffer.byteLength(JSON.stringify(advertised));
  const rowOf = (name: string, result: typeof now) => ({
    Build: name,
    "Thread held (ms)": figure(result.ms, 1),
    "/entries (kB)": figure(bytesOf(result) / 1000),
  });
  printTable([rowOf(`${RELEASE}, a whole rebuild`, before), rowOf("This one", now)]);
  return judge([
    { what: `Time, as a share of ${RELEASE}'s`, value: now.ms / before.ms, atMost: 0.05 },
    { what: `/entries, as a share of ${RELEASE}'s`, value: bytesOf(now) / bytesOf(before), atMost: 0.1 },
  ]);
}
