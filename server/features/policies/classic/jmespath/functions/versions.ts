// Ranges of semantic versions, such as `>=1.2.0 <2.x || 3.0.0`.
import { fail, quoted } from "../../../../../cel/errors.ts";
import { compareVersions, parseVersion, Semver } from "../../../../../cel/libraries/semver.ts";
import type { Functions } from "../calls.ts";

/** The results of a comparison that each operator accepts. */
const ACCEPTED = new Map([
  ["", [0]],
  ["=", [0]],
  ["==", [0]],
  ["!", [-1, 1]],
  ["!=", [-1, 1]],
  [">", [1]],
  [">=", [0, 1]],
  ["<", [-1]],
  ["<=", [-1, 0]],
]);

/** Writes a bound such as `<=1.2.x` without its wildcard. */
function expanded(bound: string): string[] {
  const [, operator = "", major, minor] = /^(\D*)(\d+)(?:\.(\d+))?\.x(?:\.x)?$/.exec(bound) ?? [];
  if (major === undefined) return [bound];
  const first = `${major}.${minor ?? 0}.0`;
  const next = minor === undefined ? `${Number(major) + 1}.0.0` : `${major}.${Number(minor) + 1}.0`;
  if (operator === ">") return [`>=${next}`];
  if (operator === "<=") return [`<${next}`];
  if (operator === ">=" || operator === "<") return [operator + first];
  // Kyverno asks for both of these at once, so no version is outside a wildcard.
  if (operator === "!=" || operator === "!") return [`<${first}`, `>=${next}`];
  return ACCEPTED.has(operator) ? [`>=${first}`, `<${next}`] : [first];
}

function isInRange(version: Semver, range: string): boolean {
  const refuse = () => fail(`${quoted(range)} is no range of versions, such as ">=1.2.0 <2.0.0"`);
  const holds = (bound: string) => {
    const [, operator = "", written = ""] = /^(\D*)(.*)$/s.exec(bound) ?? [];
    const accepted = ACCEPTED.get(operator.trim()) ?? refuse();
    return accepted.includes(compareVersions(version, parseVersion(written) ?? refuse()));
  };
  const bounds = range
    .replace(/([<>=]) +/g, "$1")
    .split(" ")
    .filter((word) => word.length > 1);
  const alternatives = bounds.join(" ").split(" || ");
  // Every bound is read, so that a mistake shows whatever the version.
  const results = alternatives.map((alternative) => alternative.split(" ").flatMap(expanded).map(holds));
  return results.some((all) => all.every(Boolean));
}

export const versions: Functions = {
  "semver_compare(string, string)"(version: string, range: string) {
    this.charge(20 + range.length * 3);
    // Kyverno takes what is no version for 0.0.0.
    return isInRange(parseVersion(version) ?? new Semver([0n, 0n, 0n], []), range);
  },
};
