import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { ScenarioTable } from "./support/table.ts";

class ByName extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return files.toSorted((a, b) => a.moduleId.localeCompare(b.moduleId));
  }
}

function filesToRun(): string {
  if (process.env.E2E_COLD_STARTS) return "e2e/cold-starts.ts";
  return process.env.E2E_SLOW ? "e2e/slow/*.test.ts" : "e2e/*.test.ts";
}

export default defineConfig({
  test: {
    include: [filesToRun()],
    globalSetup: ["test/programs/install.ts", "e2e/global-setup.ts"],
    reporters: ["verbose", new ScenarioTable()],
    // The scenarios share one cluster, so they run in order, and what follows a failure would prove nothing.
    fileParallelism: false,
    sequence: { sequencer: ByName },
    bail: 1,
    // Ceilings for a busy machine: several times what the longest scenario, and the longest wait in one, take.
    testTimeout: 600_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 180_000, interval: 250 } },
  },
});
