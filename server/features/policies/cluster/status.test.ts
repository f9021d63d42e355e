import { expect, test } from "vitest";
import { IN_FORCE, statusPatch } from "./status.ts";

test.for(["conditions", "conditionStatus"])("a status is written once to a CRD that stores only %s", (kept) => {
  const stored = { [kept]: statusPatch(undefined, 1, IN_FORCE, new Date())[kept] };
  expect(statusPatch(stored, 1, IN_FORCE, new Date())).toBeUndefined();
  expect(statusPatch(stored, 2, IN_FORCE, new Date())).toBeDefined();
});
