import { expect, test } from "vitest";
import { parseConfig } from "../../../test/config.ts";
import { defaultTimings } from "./grants/timings.ts";

test.for([true, false])("a stored domains.trustLimit keeps its effect, with domains.enabled %s", (enabled) => {
  const stored = parseConfig({ domains: { enabled, unclaimed: "Deny", trustLimit: "10s" } });
  expect(stored).toEqual(parseConfig({ domains: { enabled, unclaimed: "Deny" }, caches: { trustLimit: "10s" } }));
  expect(stored.caches.trustLimit).toBe(10_000);
  expect(defaultTimings(stored).grace).toBe(75_000);
});

test.for([
  ["is no duration", { domains: { trustLimit: "soon" } }],
  ["is also under caches", { domains: { trustLimit: "10s" }, caches: { trustLimit: "20s" } }],
])("a domains.trustLimit that %s is reported where it was written", ([, written]) => {
  expect(() => parseConfig(written)).toThrow(/^Config: domains.trustLimit: expected a duration .* not in both$/);
});
