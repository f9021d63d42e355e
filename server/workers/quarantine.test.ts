import { expect, test } from "vitest";
import { Quarantines } from "./quarantine.ts";

test("a user that stalls a rule in two namespaces is quarantined in every other, for that rule", () => {
  const quarantines = new Quarantines([{ name: "a" }, { name: "b" }]);
  const elsewhere = { rule: 0, tenant: 3, user: "ci" };
  for (const tenant of [1, 1]) quarantines.add({ ...elsewhere, tenant });
  expect(quarantines.of(elsewhere)).toBeUndefined();
  quarantines.add({ ...elsewhere, tenant: 2 });
  const roleWith = (change) => quarantines.of({ ...elsewhere, ...change })?.role;
  expect([{}, { tenant: 2 }, { user: "ada" }, { rule: 1 }].map(roleWith)).toEqual([
    "user-quarantine",
    "tenant-quarantine",
    undefined,
    undefined,
  ]);
});
