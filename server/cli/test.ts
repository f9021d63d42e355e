import { exitCodeOf, formatReports, runSuites } from "../features/policies/suites/run.ts";
import { formatJson } from "../support/text.ts";
import { finishWith } from "./finish.ts";

export async function run(paths: string[], { output }: { output: "text" | "json" }): Promise<void> {
  const suites = await runSuites(paths);
  const code = exitCodeOf(suites);
  await finishWith(output === "json" ? formatJson({ passed: code === 0, suites }) : formatReports(suites), code);
}
