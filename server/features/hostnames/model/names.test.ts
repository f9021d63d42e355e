import fc from "fast-check";
import { expect, test } from "vitest";
import { isDnsName, normalize, parseHost } from "./names.ts";

test.for([
  ["Shop.Example.COM.", "shop.example.com"],
  [" shop.example.com\r\n", "shop.example.com"],
  ["BÜCHER.example", "xn--bcher-kva.example"],
  ["shop。example。com。", "shop.example.com"],
  ["*.bücher.example", "*.xn--bcher-kva.example"],
  // A URL parser would turn these into other names, and hide the mistake.
  ["0x7f.1", "0x7f.1"],
  ["bücher.example/path", "bücher.example/path"],
  ["shop%2eexample.com", "shop%2eexample.com"],
])("%j is stored as %j", ([written, stored]) => {
  expect(normalize(written)).toBe(stored);
});

test("a stored name stays as it is, so the mutator settles", () => {
  const piece = fc.constantFrom("a", "B", "1", ".", "。", " ", "-", "ü", "İ", "ß", "ａ", "*", "xn--", "\u00AD");
  fc.assert(
    fc.property(fc.string({ unit: piece }), (written) => {
      expect(normalize(normalize(written))).toBe(normalize(written));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test.for([
  ["Shop.example.com", { name: "shop.example.com" }],
  ["_acme-challenge.example.com", { name: "_acme-challenge.example.com" }],
  ["*.example.com", { name: "example.com", wildcard: "one" }],
  ...[
    "*",
    "*.*.example.com",
    "shop*.example.com",
    ".example.com",
    "a..example.com",
    "a".repeat(254),
    `a${"\u00ad".repeat(2000)}.com`,
  ].map((text) => [text, { name: "", wildcard: "many" }]),
])("%j is read as the host %j", ([written, host]) => {
  expect(parseHost(written, "one")).toEqual({ ...host, hostname: written });
});

test("a DNS name may have 253 characters, and a label 63", () => {
  const long = (length) => `${"a.".repeat(100)}${"b".repeat(length - 200)}`;
  expect([long(253), long(254), "a".repeat(63), "a".repeat(64)].map(isDnsName)).toEqual([true, false, true, false]);
});
