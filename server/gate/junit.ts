import { printableXml as xml } from "../support/text.ts";
import { failed, notProbed, type Outcome, type Report } from "./report.ts";

interface TestCase {
  group: string;
  name: string;
  outcome: Outcome;
}

/** One suite for each backend and one case for each cell. What was not probed, or is degraded, is skipped. */
export function formatJunit({ tables, problems, degraded, elapsedMs }: Report): string {
  const suites = tables.map(({ backend, rows }) =>
    suite(
      backend,
      rows.flatMap(({ configuration, name, phase, cells }) =>
        cells.map((cell) => ({ group: configuration, name: `${phase} ${name} on ${cell.target}`, outcome: cell })),
      ),
    ),
  );
  const general = problems.map((problem) => ({ group: "gate", name: problem.target, outcome: failed(problem) }));
  const rules = degraded.map(({ replica, rule, reason }) => ({
    group: "gate",
    name: `${rule} on ${replica}`,
    outcome: notProbed(reason),
  }));
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="gatehouse gate" time="${elapsedMs / 1000}">`,
    ...(general.length > 0 ? suite("preconditions", general) : []),
    ...suites.flat(),
    ...(rules.length > 0 ? suite("degraded rules", rules) : []),
    "</testsuites>\n",
  ].join("\n");
}

function suite(name: string, cases: TestCase[]): string[] {
  const count = (result: Outcome["result"]) => cases.filter(({ outcome }) => outcome.result === result).length;
  return [
    `  <testsuite name="${xml(name)}" tests="${cases.length}" failures="${count("failed")}" skipped="${count("not probed")}">`,
    ...cases.map(
      (item) =>
        `    <testcase classname="${xml(item.group)}" name="${xml(item.name)}">${detail(item.outcome)}</testcase>`,
    ),
    "  </testsuite>",
  ];
}

function detail(outcome: Outcome): string {
  if (outcome.result === "failed") {
    return `<failure type="${outcome.cause}" message="${xml(outcome.message)}">${xml(outcome.remedy)}</failure>`;
  }
  if (outcome.result === "not probed") return `<skipped message="${xml(outcome.reason)}"/>`;
  return `<system-out>${outcome.result}: ${xml(outcome.reason)}</system-out>`;
}
