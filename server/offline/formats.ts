import { describeExcused, describeFailure, describeViolation } from "../engine/response.ts";
import { keyOf } from "../kube/object.ts";
import { aligned, formatJson, printable, printableXml as xml } from "../support/text.ts";
import { isUnjudged, type Place, type Report, type Result } from "./report.ts";

/** One thing to say. The levels are GitHub's. */
interface Note extends Place {
  level: "error" | "warning" | "notice";
  text: string;
  /** Lines that follow the text. */
  detail?: string[];
}

const LEVELS = { enforce: "error", warn: "warning", audit: "notice" } as const;

const JUNIT_ELEMENTS = { admitted: "system-out", refused: "failure", undecided: "error" } as const;

export const FORMATS = { text, json: formatJson, junit, github };
export type Format = keyof typeof FORMATS;

function text(report: Report): string {
  const lines = notesIn(report)
    .flatMap((note) => [`${placeOf(note)}${note.level}: ${note.text}`, ...(note.detail ?? [])])
    .map(printable);
  return [...lines, ...tableOf(report), summaryOf(report), ""].join("\n");
}

function tableOf({ rules = [] }: Report): string[] {
  if (rules.length === 0) return [];
  const columns = ["rule", "passed", "refused", "warned", "excused", "undecided"] as const;
  const rows = rules.map((row) => columns.map((column) => printable(String(row[column]))));
  return ["", ...aligned([columns.map((column) => column.toUpperCase()), ...rows]), ""];
}

/** Workflow commands, which GitHub Actions shows beside the lines of a pull request. */
function github(report: Report): string {
  const data = (value: string) => printable(value).replaceAll("%", "%25");
  const property = (value: string) => printable(value.replace(/[%:,]/g, encodeURIComponent));
  const lines = notesIn(report).map(({ level, file, line, text, detail = [] }) => {
    const place = file === undefined ? "" : `file=${property(file)},line=${line},`;
    return `::${level} ${place}title=Gatehouse::${[text, ...detail].map(data).join("%0A")}`;
  });
  return [...lines, summaryOf(report), ""].join("\n");
}

/** One case for each object, and one for each thing that could not be read. */
function junit(report: Report): string {
  const { results, errors } = report;
  const cases = [
    ...errors.map((error) => testCase(error.file, `line ${error.line ?? 0}`, "error", [unreadable(error)])),
    ...results.map((result) => {
      const outcome = isUnjudged(result) ? "skipped" : JUNIT_ELEMENTS[result.verdict];
      return testCase(result.file, titleOf(result), outcome, notesOn(result));
    }),
  ];
  const counts = `failures="${count(results, "refused")}" errors="${errors.length + count(results, "undecided")}"`;
  const suite = `<testsuite name="gatehouse" tests="${cases.length}" ${counts} skipped="${results.filter(isUnjudged).length}">`;
  const coverage = coverageOf(report).map((note) => xml(note.text));
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    "<testsuites>",
    suite,
    ...cases,
    ...(coverage.length > 0 ? [`  <system-out>${coverage.join("\n")}</system-out>`] : []),
    "</testsuite>",
    "</testsuites>\n",
  ].join("\n");
}

function testCase(file: string | undefined, name: string, element: string, notes: Note[]): string {
  const lines = notes.flatMap((note) => [`${placeOf(note)}${note.text}`, ...(note.detail ?? [])]).map(xml);
  const isFault = element === "failure" || element === "error";
  const [tag, message] = isFault ? [element, ` message="${lines[0]}"`] : ["system-out", ""];
  const skipped = element === "skipped" ? '<skipped message="no rule looked at it"/>' : "";
  const detail = skipped + (lines.length > 0 ? `<${tag}${message}>${lines.join("\n")}</${tag}>` : "");
  return `  <testcase classname="${xml(file ?? "cluster")}" name="${xml(name)}">${detail}</testcase>`;
}

function notesIn(report: Report): Note[] {
  return [...report.results.flatMap(notesOn), ...report.errors.map(unreadable), ...coverageOf(report)];
}

/** What the verdict does not cover. */
function coverageOf({ unjudged, kinds }: Report): Note[] {
  const counts = Object.entries(unjudged).map(([kind, amount]) => `${amount} ${kind}`);
  return [
    ...(counts.length > 0 ? [counts.join(", ")] : []),
    ...(kinds ? [`any kind other than ${kinds.join(", ")}`] : []),
  ].map((what) => ({ level: "notice", text: `no rule looked at ${what}` }));
}

function notesOn(result: Result): Note[] {
  const note = (level: Note["level"], said: string, line = result.line): Note => {
    return { file: result.file, line, level, text: `${titleOf(result)}: ${said}` };
  };
  return [
    ...result.violations.map((violation) => note(LEVELS[violation.mode], describeViolation(violation), violation.line)),
    ...result.excused.map((it) => note(it.mode === "audit" ? "notice" : "warning", describeExcused(it), it.line)),
    ...result.failures.map((failure) => note(LEVELS[failure.mode], describeFailure(failure))),
    ...result.warnings.map((warning) => note("warning", warning)),
    ...(isMutated(result) ? [{ ...note("notice", "the mutators change it:"), detail: result.diff }] : []),
  ];
}

const unreadable = ({ message, ...place }: Report["errors"][number]): Note => ({
  ...place,
  level: "error",
  text: message,
});
const placeOf = ({ file, line }: Place) => (file === undefined ? "" : `${file}:${line}: `);
const titleOf = (result: Result) => `${isDeletion(result) ? "deleting " : ""}${result.kind} ${keyOf(result)}`;
const isDeletion = ({ operation }: Result) => operation === "DELETE";
const isMutated = ({ diff = [] }: Result) => diff.length > 0;
const count = (results: Result[], verdict: Result["verdict"]) => results.filter((it) => it.verdict === verdict).length;

function summaryOf({ passed, objects, unjudged, results, errors }: Report): string {
  const warned = results.filter(
    ({ verdict, violations, failures, warnings }) =>
      verdict === "admitted" && violations.length + failures.length + warnings.length > 0,
  );
  const tallies = [
    [results.filter(isDeletion).length, "to delete"],
    [results.filter(isMutated).length, "mutated"],
    [count(results, "refused"), "refused"],
    [count(results, "undecided"), "undecided"],
    [results.filter(({ excused }) => excused.length > 0).length, "excused"],
    [warned.length, "with warnings"],
    [errors.length, "unreadable"],
    [Object.values(unjudged).reduce((sum, amount) => sum + amount, 0), "that no rule looked at"],
  ] as const;
  const parts = tallies.filter(([amount]) => amount > 0).map(([amount, label]) => `, ${amount} ${label}`);
  return `${passed ? "Passed" : "Failed"}: ${objects} ${objects === 1 ? "object" : "objects"}${parts.join("")}.`;
}
