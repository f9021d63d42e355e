// `gatehouse test`: runs the suites that were written for Kyverno's CLI.
import { UsageError } from "../../../support/errors.ts";
import { printable } from "../../../support/text.ts";
import type { World } from "../world.ts";
import { runCheck } from "./checks.ts";
import { readDocuments, testFilesAt, type Document } from "./documents.ts";
import { compare, type Remark } from "./expectations.ts";
import { outcomesOf } from "./outcomes.ts";
import { testSchema, type Test } from "./schemas.ts";
import { loadSuite } from "./suite.ts";

export interface SuiteReport {
  file: string;
  remarks: (Remark & { line: number })[];
  /** Why it could not run. */
  error?: string;
}

export async function runSuites(paths: readonly string[], images?: World["images"]): Promise<SuiteReport[]> {
  const files = new Set<string>();
  for (const path of paths) {
    const found = await testFilesAt(path);
    if (found.length === 0)
      throw new UsageError(`there is no kyverno-test.yaml below ${path}. Name a folder that has one.`);
    for (const file of found) files.add(file);
  }

  const reports: SuiteReport[] = [];
  for (const file of files) {
    try {
      for (const test of await readDocuments(file, testSchema))
        reports.push({ file, remarks: await runTest(test, images) });
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      reports.push({ file, remarks: [], error: error.message });
    }
  }
  return reports;
}

async function runTest(test: Document<Test>, images: World["images"]): Promise<SuiteReport["remarks"]> {
  const { results, checks } = test.value;
  if (results.length + checks.length === 0) throw new UsageError(`${test.file}: it expects nothing. Add its results.`);
  const suite = await loadSuite(test, images);
  const outcomes = await outcomesOf(suite);
  const at = (list: string, index: number) => (remark: Remark) => ({ ...remark, line: test.lineOf([list, index]) });

  const remarks = [];
  for (const [index, expected] of results.entries()) {
    remarks.push(...(await compare(expected, outcomes, suite, test.file)).map(at("results", index)));
  }
  return [...remarks, ...checks.flatMap((check, index) => runCheck(check, outcomes).map(at("checks", index)))];
}

export function exitCodeOf(reports: readonly SuiteReport[]): 0 | 1 | 2 {
  if (reports.some(({ error }) => error !== undefined)) return 2;
  return reports.some(({ remarks }) => remarks.some(({ level }) => level === "failed")) ? 1 : 0;
}

export function formatReports(reports: readonly SuiteReport[]): string {
  const lines = reports.flatMap(({ file, remarks, error }) => [
    ...(error === undefined
      ? []
      : [`${file}: error: this suite cannot run:`, ...error.split("\n").map((it) => `  ${it}`)]),
    ...remarks.flatMap(({ level, line, text, diff = [] }) =>
      level === "passed" ? [] : [`${file}:${line}: ${level}: ${text}`, ...diff],
    ),
  ]);
  const count = (wanted: Remark["level"]) =>
    reports.flatMap(({ remarks }) => remarks).filter(({ level }) => level === wanted).length;
  const counted = (amount: number, noun: string) => `${amount} ${noun}${amount === 1 ? "" : "s"}`;
  const tallies = [
    counted(reports.length, "suite"),
    `${counted(count("passed"), "result")} as expected`,
    `${count("failed")} different`,
    counted(count("warning"), "warning"),
    `${counted(reports.filter(({ error }) => error !== undefined).length, "suite")} that cannot run`,
  ].filter((tally, index) => index < 2 || !tally.startsWith("0 "));
  const summary = `${exitCodeOf(reports) === 0 ? "Passed" : "Failed"}: ${tallies.join(", ")}.`;
  return [...lines.map(printable), summary, ""].join("\n");
}
