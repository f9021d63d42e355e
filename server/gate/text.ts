import { groupBy } from "../support/collections.ts";
import { aligned, printable, truncate } from "../support/text.ts";
import {
  groupFailures,
  labelOf,
  rowsOf,
  type Cell,
  type Failure,
  type Findings,
  type Report,
  type Row,
  type Table,
} from "./report.ts";

/** A webhook chooses its own words, and how many. */
const LONGEST_MESSAGE = 600;

/** The tables, why any cell is not proved, each failure with its next step, and the verdict. */
export function formatReport(report: Report): string {
  const verdict = `${report.passed ? "PASSED" : "FAILED"} after ${seconds(report)}: ${tally(report)}`;
  return render([
    ...report.tables.map(tableLines),
    caveatLines(report),
    degradedLines(report),
    failureLines(report),
    [verdict],
  ]);
}

/** The same while the gate is still waiting. */
export function formatLive(report: Report): string {
  return render([...report.tables.map(tableLines), [`${seconds(report)}: ${formatStatus(report)}`]]);
}

/** What the gate is waiting for, in one line. */
export function formatStatus(report: Report): string {
  const [first, ...rest] = [...groupFailures(report)];
  if (!first) return `no failure in ${report.cleanRounds === 1 ? "1 round" : `${report.cleanRounds} rounds`}`;
  return printable(`waiting: ${headline(first[0])}${rest.length > 0 ? ` (and ${rest.length} more)` : ""}`);
}

export const seconds = ({ elapsedMs }: Report): string => `${(elapsedMs / 1000).toFixed(1)} s`;

function render(paragraphs: string[][]): string {
  const filled = paragraphs.filter((lines) => lines.length > 0);
  return filled.map((lines) => `${lines.map(printable).join("\n")}\n`).join("\n");
}

function tableLines({ backend, rows }: Table): string[] {
  const sharePaths = new Set(rows.map(({ path }) => path)).size < rows.length;
  const label = ({ name, path }: Row) => (sharePaths || path === "/" ? `${name} ${path}` : path);
  const word = (cell: Cell) => (cell.result === "failed" ? `FAILED ${cell.cause}` : labelOf(cell));
  const header = [backend, ...(rows[0]?.cells ?? []).map(({ target }) => target)];
  return aligned([header, ...rows.map((row) => [label(row), ...row.cells.map(word)])]);
}

function caveatLines(findings: Findings): string[] {
  const caveats = rowsOf(findings).flatMap(({ name, cells }) =>
    cells.flatMap((cell) => (cell.result === "reachable" || cell.result === "not probed" ? [{ name, ...cell }] : [])),
  );
  const lines = [...groupBy(caveats, (cell) => `${labelOf(cell)}: ${truncate(cell.reason, LONGEST_MESSAGE)}`)].map(
    ([why, cells]) => `${why} (${listed(cells.map(({ name }) => name))})`,
  );
  return [...lines, ...findings.notes.map((note) => `note: ${note}`)];
}

function degradedLines({ degraded }: Findings): string[] {
  return [...groupBy(degraded, ({ rule, reason }) => `${rule}: ${truncate(reason, LONGEST_MESSAGE)}`)].map(
    ([what, group]) => `degraded: ${what} (on ${listed(group.map(({ replica }) => replica))})`,
  );
}

function failureLines(findings: Findings): string[] {
  return groupFailures(findings).flatMap((group) => {
    const entries = group.flatMap(({ entry }) => entry ?? []);
    return [
      headline(group[0]),
      ...(entries.length > 0 ? [`  entries: ${listed(entries)}`] : []),
      `  next: ${group[0].remedy}`,
    ];
  });
}

function headline({ target, cause, message }: Failure): string {
  return `${target}: ${cause}: ${truncate(message, LONGEST_MESSAGE)}`;
}

function listed(names: string[]): string {
  const distinct = [...new Set(names)];
  return distinct.length > 4
    ? `${distinct.slice(0, 3).join(", ")} and ${distinct.length - 3} more`
    : distinct.join(", ");
}

function tally(findings: Findings): string {
  const results = [
    ...rowsOf(findings).flatMap(({ cells }) => cells.map(labelOf)),
    ...findings.problems.map(() => "failed"),
  ];
  const counts = [...groupBy(results, (result) => result)].map(([result, { length }]) => `${length} ${result}`);
  const rules = findings.degraded.map(({ rule }) => rule);
  return counts.join(", ") + (rules.length > 0 ? `; degraded: ${listed(rules)}` : "");
}
