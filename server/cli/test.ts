import { exitCodeOf, formatReports, runSuites } from "../features/policies/suites/run.ts";
import { formatJson } from "../support/text.ts";
import { finishWith } from "./finish.ts";

export async function run(
  paths: string[],
  { output, registry }: { output: "text" | "json"; registry?: boolean },
): Promise<void> {
  const suites = await runSuites(paths, registry ? await readers() : undefined);
  const code = exitCodeOf(suites);
  await finishWith(output === "json" ? formatJson({ passed: code === 0, suites }) : formatReports(suites), code);
}

async function readers() {
  const [{ readersForTests }, { parseConfig }, { FEATURES }] = await Promise.all([
    import("../features/signatures/local.ts"),
    import("../config/load.ts"),
    import("./features.ts"),
  ]);
  return readersForTests(parseConfig({}, FEATURES));
}
