import { exitCodeOf, formatReports, runSuites } from "../features/policies/suites/run.ts";
import { formatJson } from "../support/text.ts";

export async function run(paths: string[], { output }: { output: "text" | "json" }): Promise<void> {
  const suites = await runSuites(paths);
  process.exitCode = exitCodeOf(suites);
  const report = output === "json" ? formatJson({ passed: process.exitCode === 0, suites }) : formatReports(suites);
  // A reader such as `head` may close the pipe early, which changes no verdict.
  process.stdout.on("error", () => {}).write(report);
}
