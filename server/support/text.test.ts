import { expect, test } from "vitest";
import { didYouMean, formatJson, printable } from "./text.ts";

const VALID = ["unclaimed", "trustLimit", "mode", "warn", "off", "pod-security", "platformNamespaces"];

test.each([
  ["unclaimd", "unclaimed"],
  ["TRUST_LIMIT", "trustLimit"],
  ["mdoe", "mode"],
  ["mod", "mode"],
  ["of", "off"],
  ['"warning"', "warn"],
  ["podsecurty", "pod-security"],
  ["namespaces", "platformNamespaces"],
])("%s is taken for %s", (written, meant) => {
  expect(didYouMean(written, VALID)).toBe(`Did you mean "${meant}"?`);
});

test.each(["enabled", "name", "on", "x", "", "pod-priority", "exemptNamespaces"])(
  "%j is close to nothing",
  (written) => {
    expect(didYouMean(written, VALID)).toBe(`Choose from ${VALID.join(", ")}.`);
  },
);

test.each([
  ["::warning::a", String.raw`\u{3a}:warning::a`],
  ["\u00a0 ::add-mask::a", "\u00a0 \\u{3a}:add-mask::a"],
  ["a ###[error]b", String.raw`a #\u{23}#[error]b`],
  ["a ##vso[task.complete]", String.raw`a \u{23}#vso[task.complete]`],
  ["::1 is not fd00:1", "::1 is not fd00:1"],
  ["## a[0] is fd00::1", "## a[0] is fd00::1"],
])("%j is printed as %s", (text, printed) => {
  expect(printable(text)).toBe(printed);
});

test("JSON holds nothing that acts on a terminal or a runner, and parses to the same value", () => {
  const value = { "\u202e": ["\x7f\x9b\u2028\u{e0041}\n", "\\##[error]"] };
  expect(formatJson(value)).toMatch(/^[ -~\n]+$/);
  expect(formatJson(value)).not.toContain("##[");
  expect(JSON.parse(formatJson(value))).toEqual(value);
});
