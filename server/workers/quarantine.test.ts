import { expect, test } from "vitest";
import { Quarantine } from "./quarantine.ts";

test("a user that stalls a rule in two namespaces is quarantined in every other, for that rule", () => {
  const quarantine = new Quarantine([{ name: "a" }, { name: "b" }]);
  const elsewhere = { rule: 0, tenant: 3, user: "ci" };
  for (const tenant of [1, 1]) quarantine.add({ ...elsewhere, tenant });
  expect(quarantine.has(elsewhere)).toBe(false);
  quarantine.add({ ...elsewhere, tenant: 2 });
  const others = [
    { ...elsewhere, user: "ada" },
    { ...elsewhere, rule: 1 },
  ];
  expect([elsewhere, ...others].map((call) => quarantine.has(call))).toEqual([true, false, false]);
});
