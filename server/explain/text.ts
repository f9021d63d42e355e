// Explanations for a terminal. Writes of which the same holds are told together.
import type { Config } from "../config/schema.ts";
import { sourceOf } from "../config/source.ts";
import type { Where } from "../config/where.ts";
import { groupBy } from "../support/collections.ts";
import { printable } from "../support/text.ts";
import { FOR_OTHER_WRITES, NOT_NAMED } from "./explain.ts";
import type { AppliedRule, Calls, Explanation, OtherSettings, Outage, Settings } from "./explanation.ts";

export function formatText(all: readonly Explanation[], namespace: string, config: Config): string {
  const isOfManifests = all.some(({ name }) => name !== undefined);
  const parts = isOfManifests
    ? all.map((one) => [titleOf(one), ...sectionsOf([one], config)])
    : [[`Namespace ${namespace}`, ...sectionsOf(all, config)]];
  return parts.map((lines) => `${lines.map(printable).join("\n")}\n`).join("\n");
}

const titleOf = ({ kind, namespace, name }: Explanation) => `${kind} ${namespace ? `${namespace}/` : ""}${name}`;

const indented = (lines: readonly string[]) => lines.map((line) => `  ${line}`);
const section = (title: string, lines: readonly string[]) => [
  "",
  title,
  ...indented(lines.length > 0 ? lines : ["none"]),
];

function sectionsOf(all: readonly Explanation[], config: Config): string[] {
  /** Each distinct account once, with the writes that it is true of. */
  function told(accountsOf: (one: Explanation) => string[][]): { lines: string[]; writes: string }[] {
    const accounts = all.flatMap((write) => accountsOf(write).map((lines) => ({ lines, write })));
    return [...groupBy(accounts, ({ lines }) => lines.join("\n")).values()].map((group) => ({
      lines: group[0].lines,
      writes: namesOf(
        group.map(({ write }) => write),
        all,
      ),
    }));
  }
  const withWrites = ({ lines: [first = "", ...rest], writes }: { lines: string[]; writes: string }) => [
    first,
    ...indented([...(all.length > 1 ? [`on ${writes}`] : []), ...rest]),
  ];

  const applied = told(({ rules }) => rules.map((rule) => linesOf(rule, config)));
  const leftOut = told(({ leftOut: rules }) =>
    rules
      .filter(({ reason }) => reason !== FOR_OTHER_WRITES && reason !== NOT_NAMED)
      .map(({ rule, reason, override, otherwise }) => [
        `${rule}: ${reason}${by(override, config)}`,
        ...otherwise.map((other) => otherLine(other, config)),
      ]),
  );
  const mentioned = new Set([...applied, ...leftOut].map(({ lines: [first = ""] }) => first.split(": ")[0]));
  const inShort = Object.entries({
    [NOT_NAMED]: "Not named in the Config",
    [FOR_OTHER_WRITES]: "For other writes",
  }).flatMap(([wanted, title]) => {
    const names = all
      .flatMap((one) => one.leftOut)
      .filter(({ reason }) => reason === wanted)
      .map(({ rule }) => rule);
    const unmentioned = [...new Set(names)].filter((name) => !mentioned.has(name));
    for (const name of unmentioned) mentioned.add(name);
    return unmentioned.length > 0 ? `${title}: ${unmentioned.join(", ")}` : [];
  });
  return [
    ...section("Rules that apply", applied.flatMap(withWrites)),
    ...section("Rules left out", [...leftOut.flatMap(withWrites), ...inShort]),
    ...section(
      "With every replica down",
      told((one) => [outageLines(one.outage, one.name !== undefined)]).flatMap(withWrites),
    ),
  ];
}

/** Such as `Pod, Pod/resize, Secret (delete)`. It names the operations only where it leaves out some that were asked about. */
function namesOf(some: readonly Explanation[], all: readonly Explanation[]): string {
  const nameOf = ({ kind, subresource }: Explanation) =>
    [kind === "*" ? "any kind" : kind, subresource].filter(Boolean).join("/");
  const asked = groupBy(all, nameOf);
  const names = [...groupBy(some, nameOf)].map(([name, writes]) => {
    const operations = writes.map(({ operation }) => operation.toLowerCase()).join(", ");
    const isUsual = writes.length === asked.get(name)?.length && !/delete|connect/.test(operations);
    return isUsual ? name : `${name} (${operations})`;
  });
  return names.join(", ");
}

function linesOf(rule: AppliedRule, config: Config): string[] {
  const { phase, conditions, narrow, exceptions, otherwise, optionsFrom } = rule;
  return [
    `${rule.rule}: ${modeOf(rule, config)}${phase === "mutate" ? " (a mutator)" : ""}`,
    ...optionsOf(rule).map(
      (options) => `${options}${optionsFrom === undefined ? "" : `, from ${placeOf(optionsFrom, config)}`}`,
    ),
    ...(conditions.length > 0 ? [`only if its matchConditions hold: ${conditions.join(", ")}`] : []),
    ...narrow.map(({ codes, where, mode, override }) => {
      return `${codes?.join(", ") ?? "any code"}${whereOf([where])}: ${mode}${by(override, config)}`;
    }),
    ...otherwise.map((other) => otherLine(other, config)),
    ...exceptions.map(({ name, rules, where, expires, hasExpired }) => {
      const end = expires ? `, until ${expires}` : "";
      return `RuleException ${name} ${hasExpired ? "has expired, and excused" : "excuses"} ${rules.join(", ")}${whereOf([where])}${end}`;
    }),
  ];
}

function placeOf(override: number, config: Config): string {
  return `overrides[${override}]${config.source ? ` at ${sourceOf(config, ["overrides", override])}` : ""}`;
}

const by = (override: number | undefined, config: Config) =>
  override === undefined ? "" : `, by ${placeOf(override, config)}`;

const modeOf = ({ mode, onError, override }: Settings, config: Config) =>
  `${mode}${mode === "enforce" && onError === "admit" ? " with onError: admit" : ""}${by(override, config)}`;

function optionsOf({ options = {} }: Settings): string[] {
  return JSON.stringify(options) === "{}" ? [] : [`options ${JSON.stringify(options)}`];
}

function otherLine(other: OtherSettings, config: Config): string {
  const settings = [modeOf(other, config), ...optionsOf(other)].join(", with ");
  return `but${whereOf(other.where) || " for other writes"}: ${settings}`;
}

function whereOf(parts: readonly Where[]): string {
  const keys = parts.flatMap((part) => Object.entries(part)).map(([key, value]) => `${key} ${JSON.stringify(value)}`);
  return keys.length > 0 ? ` for ${keys.join(" and ")}` : "";
}

const WHY: Record<Calls, string> = {
  violations: "a replica is needed where the skipIf does not hold",
  "its-conditions": "no skipIf, so a replica is needed for each write that meets the matchConditions",
  "every-write": "no skipIf, so a replica is needed for every write. Add one, or set onError: admit",
  "too-large": "the conditions are too large for the API server, so a replica is needed for every write",
  "this-write": "a replica is needed, since no skipIf holds",
};

function outageLines({ survive, callers }: Outage, isManifest: boolean): string[] {
  const some = callers.every((caller) => caller.for === "violations")
    ? "Compliant writes go through"
    : "Some writes go through";
  const verdicts = isManifest
    ? { all: "This write goes through", some, none: "This write fails" }
    : { all: "Every write goes through", some, none: "Every write fails" };
  const groups = [...groupBy(callers, (caller) => caller.for).values()];
  return [
    verdicts[survive],
    ...groups.map((group) => `${group.map(({ rule }) => rule).join(", ")}: ${WHY[group[0].for]}`),
  ];
}
