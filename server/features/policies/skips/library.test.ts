// How much of Kyverno's public library needs no replica.
import { beforeAll, describe, expect, test } from "vitest";
import { generate } from "../../../../test/library/generate.ts";
import { pod, workload, WORKLOADS } from "../../../../test/library/objects.ts";
import { compileCondition } from "../../../engine/match-conditions.ts";
import { skipOfAll } from "../../../entries/compiled-skips.ts";
import { kinds } from "../../../kube/kinds.ts";
import { describeSkip } from "./describe.ts";
import { isValidating, LIBRARY, readLibrary } from "./testing/library.ts";
import {
  asDecoded,
  edited,
  hasNothingToSay,
  isSentTo,
  kindOf,
  OPERATIONS,
  requestFor,
  SCALE,
} from "./testing/writes.ts";
import { SEED, Tally, targetsOf, wordsIn } from "./testing/writes.ts";

const SETS = ["pod-security/", "pod-security-cel/", "pod-security-vpol/"];

describe.skipIf(!LIBRARY)("Kyverno's public policies", { timeout: 120_000 * SCALE }, () => {
  let library, covered;
  beforeAll(() => {
    library = readLibrary().map((one) => ({ ...one, targets: targetsOf(one.policy) }));
    const isCovered = ({ policy }) => {
      const rules = policy.rules.filter(({ phase }) => phase === "validate");
      return rules.length > 0 && rules.every((rule) => describeSkip(policy, rule).skips === "compliant");
    };
    covered = library.filter(isValidating).filter(isCovered);
  }, 120_000);

  test("at least 60% of those that validate get a skip from their validation, and all of Pod Security do", () => {
    const validating = library.filter(isValidating);
    console.log(`${covered.length} of ${validating.length} validating policies skip compliant writes.`);
    expect(validating.length).toBeGreaterThan(450);
    expect(covered.length / validating.length).toBeGreaterThan(0.6);
    const ofPodSecurity = (all) => all.map(({ file }) => file).filter((file) => file.startsWith("pod-security"));
    expect(ofPodSecurity(covered)).toEqual(ofPodSecurity(validating));
  });

  test("those skip nearly every resource of their suites that they pass", async () => {
    const passing = [];
    for (const { file, samples, served, targets } of covered) {
      for (const sample of samples) {
        const resource = kindOf(sample, served);
        const request = requestFor(resource, asDecoded(sample, resource));
        for (const target of targets.filter((one) => isSentTo(one, resource, "CREATE"))) {
          if (await hasNothingToSay(target, request)) passing.push({ file, isSkipped: target.skips(request) });
        }
      }
    }
    const called = passing.filter(({ isSkipped }) => !isSkipped).map(({ file }) => file);
    console.log(`${passing.length - called.length} of ${passing.length} passing resources are skipped.`);
    expect(passing.length).toBeGreaterThan(2000);
    expect(called.length / passing.length).toBeLessThan(0.05);
    expect(called.filter((file) => file.startsWith("pod-security"))).toEqual([]);
  });

  test.for([...SETS, "pod-security"])("%s fits in one entry, for Pods and for each workload", (set) => {
    const targets = library.filter(({ file }) => file.startsWith(set)).flatMap((one) => one.targets);
    for (const kind of ["Pod", ...Object.keys(WORKLOADS)]) {
      const rules = targets.filter(({ match }) => match.resource.kind === kind && !match.subresource);
      if (rules.length === 0 && kind === "ReplicationController") continue;
      const { text } = skipOfAll(
        rules.map(({ skip, match }) => ({ skip, operations: match.operations, reach: "true" })),
        ["CREATE", "UPDATE", "DELETE"],
      );
      const program = compileCondition(text);
      const skips = (template) => {
        const request = requestFor(kinds[kind], kind === "Pod" ? template : workload(kind, template));
        return program.evaluate({ ...request, request });
      };
      expect([kind, skips(pod()), skips(pod({}, { hostPID: true }))]).toEqual([kind, true, false]);
    }
  });

  test("none skips what it would refuse, when fields are dropped, emptied, retyped and repeated", async () => {
    const tally = new Tally();
    for (const { file, object, targets, samples, served } of library.filter((one) => one.samples.length > 0)) {
      const words = wordsIn(object);
      const writes = generate(10 * SCALE, SEED, (pick) => {
        const sample = pick(samples);
        const [resource, others] = [kindOf(sample, served), samples.filter(({ kind }) => kind === sample.kind)];
        const change = (one) => asDecoded(edited(one, others, words, pick), resource);
        const changed = pick([1, 2]) === 1 ? change(sample) : change(change(sample));
        return [
          resource,
          requestFor(resource, changed, { operation: pick(OPERATIONS), oldObject: asDecoded(sample, resource) }),
        ];
      });
      for (const [resource, request] of writes) await tally.judge(targets, resource, request, file);
    }
    tally.expectSound({ skipped: 1000 * SCALE, refused: 1000 * SCALE });
  });
});
