// The suites of Kyverno's public library. Its `passing.txt` lists those that Kyverno's own CLI passes.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { scratchDir } from "../../../../test/scratch.ts";
import { exitCodeOf, formatReports, runSuites } from "./run.ts";

const LIBRARY = process.env.KYVERNO_POLICIES;
if (!LIBRARY)
  process.stderr.write("SKIPPED: Kyverno's public suites. Set KYVERNO_POLICIES: see docs/development.md.\n");

const read = (...path) => readFileSync(join(...path), "utf8");

function suitesOfOurKinds(): string[] {
  const isOurs = (file) => /^kind: (Namespaced)?(Validating|Mutating)(Admission)?Policy\s*$/m.test(file);
  return read(LIBRARY, "passing.txt")
    .trim()
    .split("\n")
    .map((folder) => join(LIBRARY, folder))
    .filter((folder) => parse(read(folder, "kyverno-test.yaml")).policies.every((path) => isOurs(read(folder, path))));
}

describe.skipIf(!LIBRARY)("Kyverno's public suites", { timeout: 120_000 }, () => {
  test("all pass, and few of their results go unchecked", async () => {
    const reports = await runSuites(suitesOfOurKinds());
    expect(exitCodeOf(reports), formatReports(reports)).toBe(0);
    expect(reports.length).toBeGreaterThanOrEqual(136);
    expect(reports.flatMap(({ remarks }) => remarks).filter(({ level }) => level === "warning").length).toBeLessThan(
      10,
    );
  });

  test("each fails once its results are flipped, and once its patched files are changed", async () => {
    const scratch = scratchDir();
    const copyOf = (folder, name) => {
      const copy = join(scratch, name, folder.slice(LIBRARY.length));
      cpSync(dirname(folder), dirname(copy), { recursive: true });
      return copy;
    };
    const spoilt = suitesOfOurKinds().flatMap((folder) => {
      const suite = parse(read(folder, "kyverno-test.yaml"));
      const flipped = copyOf(folder, "flipped");
      const results = suite.results.map((one) => ({ ...one, result: one.result === "pass" ? "fail" : "pass" }));
      writeFileSync(join(flipped, "kyverno-test.yaml"), stringify({ ...suite, results }));

      const files = new Set(suite.results.flatMap(({ patchedResources }) => patchedResources ?? []));
      if (files.size === 0) return flipped;
      const changed = copyOf(folder, "changed");
      for (const file of files)
        writeFileSync(join(changed, file), read(changed, file).replace(/^kind:/gm, "extra: 1\nkind:"));
      return [flipped, changed];
    });
    const reports = await runSuites(spoilt);
    expect(reports.filter((report) => exitCodeOf([report]) !== 1)).toEqual([]);
  });
});
