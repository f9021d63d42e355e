// The public library's policies on changed objects, beside Kyverno's CLI. For every suite:
// KYVERNO_PAIRS=23000 KYVERNO_SEED=2 npx vitest run suites/differential
import { readFileSync } from "node:fs";
import pMap from "p-map";
import { describe, expect, onTestFinished, test } from "vitest";
import { differencesOf } from "../../../../test/policies/differential/differences.ts";
import { excuseFor, EXCUSES } from "../../../../test/policies/differential/excuses.ts";
import { comparableSuites, pairsOf } from "../../../../test/policies/differential/pairs.ts";
import { program } from "../../../../test/programs/programs.ts";
import { startControlPlane } from "../../../dev/control-plane/control-plane.ts";

const KYVERNO = program("kyverno");
const LIBRARY = process.env.KYVERNO_POLICIES;
if (!LIBRARY) process.stderr.write("SKIPPED: changed objects. Set KYVERNO_POLICIES: see docs/development.md.\n");

const COUNT = Number(process.env.KYVERNO_PAIRS ?? 500);
const SEED = process.env.KYVERNO_SEED ?? "1";
/** Kyverno takes as long to start as to judge a few hundred objects. */
const LEAST_OF_A_SUITE = 50;

describe.skipIf(!KYVERNO || !LIBRARY)("on changed objects", () => {
  test(`${COUNT} pairs have Kyverno's verdict and patched object`, { timeout: 120_000 + 100 * COUNT }, async () => {
    const plane = await startControlPlane();
    onTestFinished(() => plane.stop());
    const all = await comparableSuites(LIBRARY);
    const step = Math.max(1, Math.floor((all.length * LEAST_OF_A_SUITE) / COUNT));
    const folders = all.filter((_, index) => index % step === 0);
    const each = Math.max(LEAST_OF_A_SUITE, Math.ceil(COUNT / folders.length));

    const counts = { pairs: 0, judged: 0, same: 0, excused: {} };
    const unexcused = [];
    async function compare(folder) {
      for (const pair of await pairsOf(KYVERNO, LIBRARY, folder, each, SEED)) {
        const differences = differencesOf(pair);
        const excuses = await pMap(differences, (one) => excuseFor(one, pair, plane.client));
        counts.pairs++;
        if (pair.theirs.results.length > 0) counts.judged++;
        if (differences.length === 0) counts.same++;
        else if (excuses.includes(undefined))
          unexcused.push(JSON.stringify({ folder, object: pair.ours.resource, differences }));
        else counts.excused[excuses[0]] = (counts.excused[excuses[0]] ?? 0) + 1;
      }
    }
    await pMap(folders, compare, { concurrency: 2 });
    process.stdout.write(`${folders.length} suites: ${JSON.stringify(counts)}\n`);

    expect(unexcused).toEqual([]);
    expect(counts.pairs).toBeGreaterThan(COUNT * 0.95);
    // Two engines that match nothing agree, and so do two that are always excused.
    expect(Math.min(counts.judged, counts.same)).toBeGreaterThan(counts.pairs * 0.9);
  });
});

test("the manual lists every difference that is excused", () => {
  const manual = readFileSync(new URL("../../../../docs/classic-policies.md", import.meta.url), "utf8");
  expect(Object.keys(EXCUSES).filter((name) => !manual.includes(`| ${name} |`))).toEqual([]);
});
