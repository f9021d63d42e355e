// `gatehouse test` beside `kyverno test`, on the suites of Kyverno's public library that its own CLI passes.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { columnsOf, gatehouse, measure, measureOften, TIME } from "./support/commands.ts";
import { KYVERNO, policyLibrary } from "./support/kyverno.ts";
import { describeMachine, need } from "./support/machine.ts";
import { judge, printTable } from "./support/report.ts";

const ONE_SUITE = "pod-security/baseline/disallow-privileged-containers/.kyverno-test";

export async function run(args: string[]): Promise<boolean> {
  need(TIME, KYVERNO);
  const options = { suites: { type: "string" }, runs: { type: "string", default: "7" } } as const;
  const { values } = parseArgs({ args, options });
  const library = policyLibrary();
  const listed = (await readFile(join(library, "passing.txt"), "utf8")).trim().split("\n");
  const suites = listed.slice(0, Number(values.suites ?? listed.length)).map((folder) => join(library, folder));

  const one = join(library, ONE_SUITE);
  const ours = {
    all: measure(gatehouse("test", ...suites)),
    one: measureOften(Number(values.runs), gatehouse("test", one)),
  };
  const theirs = {
    all: measure([KYVERNO, "test", ...suites]),
    one: measureOften(Number(values.runs), [KYVERNO, "test", one]),
  };

  console.log(`For one suite, medians of ${values.runs}. ${describeMachine()}.`);
  printTable([
    { Command: "kyverno test", Suites: `${suites.length}`, ...columnsOf(theirs.all) },
    { Command: "gatehouse test", Suites: `${suites.length}`, ...columnsOf(ours.all) },
    { Command: "kyverno test", Suites: "1", ...columnsOf(theirs.one) },
    { Command: "gatehouse test", Suites: "1", ...columnsOf(ours.one) },
  ]);
  const failed = [ours.all, ours.one, theirs.all, theirs.one].filter(({ status }) => status !== 0);
  return judge([
    { what: "Kyverno's time over ours, for the library", value: theirs.all.seconds / ours.all.seconds, atLeast: 3 },
    { what: "Kyverno's time over ours, for one suite", value: theirs.one.seconds / ours.one.seconds, atLeast: 1 },
    { what: "runs that failed", value: failed.length, atMost: 0 },
  ]);
}
