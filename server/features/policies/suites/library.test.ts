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

const allSuites = () =>
  read(LIBRARY, "passing.txt")
    .trim()
    .split("\n")
    .map((folder) => join(LIBRARY, folder));

const isClassic = (folder) =>
  parse(read(folder, "kyverno-test.yaml")).policies.some((path) =>
    /^kind: (Cluster)?Policy\s*$/m.test(read(folder, path)),
  );

/** These name a rule that their policy lacks, so Kyverno checks none of their results. */
const UNCHECKED = /istio.(add|enforce)-ambient-mode-namespace/;

describe.skipIf(!LIBRARY)("Kyverno's public suites", { timeout: 120_000 }, () => {
  test("all pass, and few of their results go unchecked", async () => {
    const reports = await runSuites(allSuites());
    expect(exitCodeOf(reports), formatReports(reports)).toBe(0);
    expect(reports.length).toBeGreaterThanOrEqual(488);
    expect(reports.flatMap(({ remarks }) => remarks).filter(({ level }) => level === "warning").length).toBeLessThan(
      20,
    );
  });

  test("each fails once its results are flipped, or its patched files changed: of the classic ones, a third", async () => {
    const scratch = scratchDir();
    const copyOf = (folder, name) => {
      const copy = join(scratch, name, folder.slice(LIBRARY.length));
      cpSync(dirname(folder), dirname(copy), { recursive: true });
      return copy;
    };
    const sample = allSuites().filter(
      (folder, index) => !isClassic(folder) || (index % 3 === 0 && !UNCHECKED.test(folder)),
    );
    const spoilt = sample.flatMap((folder) => {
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
