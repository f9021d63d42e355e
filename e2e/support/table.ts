import type { Reporter, TestCase } from "vitest/node";

/** Prints the scenarios that ran under load, as a Markdown table for docs/performance.md. */
export class ScenarioTable implements Reporter {
  readonly #rows: string[] = [];

  onTestCaseResult(test: TestCase): void {
    const { tally } = test.meta();
    if (!tally) return;
    const counts = [tally.writes, tally.refused, tally.failed].map((count) => count.toLocaleString("en"));
    this.#rows.push(`| ${[test.name, ...counts].join(" | ")} |`);
  }

  onTestRunEnd(): void {
    const head = ["| Scenario | Writes | Rightly refused | Failed |", "| --- | ---: | ---: | ---: |"];
    if (this.#rows.length > 0) console.log([...head, ...this.#rows].join("\n"));
  }
}
