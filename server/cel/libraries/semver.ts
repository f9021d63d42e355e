import { fail, quoted } from "../errors.ts";
import type { Library } from "../library.ts";
import { sign } from "../values/compare.ts";
import { int, MAX_UINT } from "../values/numbers.ts";
import { Opaque } from "../values/value.ts";
import { comparisons } from "./quantity.ts";

const TYPE = "kubernetes.Semver";
type Identifier = bigint | string;

export class Semver extends Opaque {
  readonly type = TYPE;
  readonly numbers: readonly bigint[];
  readonly prerelease: readonly Identifier[];

  constructor(numbers: bigint[], prerelease: Identifier[]) {
    super();
    this.numbers = numbers;
    this.prerelease = prerelease;
  }

  override equals(other: this): boolean {
    return compareVersions(this, other) === 0;
  }
}

/** A number comes before a word, and a list before a longer one that starts with it. */
function compareLists(a: readonly Identifier[], b: readonly Identifier[]): number {
  const index = a.findIndex((identifier, position) => identifier !== b[position]);
  const [x, y] = [a[index], b[index]];
  if (x === undefined || y === undefined) return sign(a.length, b.length);
  return typeof x === typeof y ? sign(x, y) : typeof x === "bigint" ? -1 : 1;
}

export const compareVersions = (a: Semver, b: Semver) =>
  compareLists(a.numbers, b.numbers) ||
  sign(a.prerelease.length === 0, b.prerelease.length === 0) ||
  compareLists(a.prerelease, b.prerelease);

const VERSION = /^(\d+\.\d+\.\d+)(?:-([\da-z.-]+))?(?:\+([\da-z.-]+))?$/i;
const MAX_LENGTH = 1024;
const isNumeric = (identifier: string) => /^\d*$/.test(identifier);
const isValid = (identifier: string) =>
  !isNumeric(identifier) || (/^(0$|[1-9])/.test(identifier) && BigInt(identifier) <= MAX_UINT);

export function parseVersion(text: string, normalizes = false): Semver | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  const [, numbers, prerelease, build] = (VERSION.exec(normalizes ? normalized(text) : text) ?? []).map((part) =>
    part?.split("."),
  );
  if (!numbers || build?.includes("") || ![...numbers, ...(prerelease ?? [])].every(isValid)) return undefined;
  return new Semver(numbers.map(BigInt), prerelease?.map((one) => (isNumeric(one) ? BigInt(one) : one)) ?? []);
}

/** `v01.2` is `1.2.0`. */
function normalized(text: string): string {
  const parts = text.replace(/^v/, "").split(".");
  const trimmed = (part: string) => (part.length > 1 ? part.replace(/^0+/, "").replace(/^(?!\d)/, "0") : part);
  const patch = parts.length > 2 ? parts.slice(2).join(".") : "0";
  return [parts[0] ?? "", parts[1] ?? "0", patch].map(trimmed).join(".");
}

const semver = (text: string, normalizes?: boolean) =>
  parseVersion(text, normalizes) ?? fail(`${quoted(text)} is no semantic version, such as 1.2.3`);
const isSemver = (text: string, normalizes?: boolean) => parseVersion(text, normalizes) !== undefined;
const numberAt =
  (index: number) =>
  ({ numbers }: Semver) =>
    int(BigInt.asIntN(64, numbers[index] ?? 0n));

export const versions: Library = {
  name: "semver",
  callCost: 5,
  functions: {
    [`semver(string) -> ${TYPE}`]: semver,
    [`semver(string, bool) -> ${TYPE}`]: semver,
    "isSemver(string) -> bool": isSemver,
    "isSemver(string, bool) -> bool": isSemver,
    [`<${TYPE}>.major() -> int`]: numberAt(0),
    [`<${TYPE}>.minor() -> int`]: numberAt(1),
    [`<${TYPE}>.patch() -> int`]: numberAt(2),
    ...comparisons(TYPE, compareVersions),
  },
};
