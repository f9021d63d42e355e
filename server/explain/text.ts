// Explanations for a terminal.
import type { Config } from "../config/schema.ts";
import { sourceOf } from "../config/source.ts";
import type { Where } from "../config/where.ts";
import { keyOf } from "../kube/object.ts";
import { indented, printable } from "../support/text.ts";
import { FOR_OTHER_WRITES, NOT_NAMED } from "./explain.ts";
import type { AppliedRule, Explanation, OtherSettings, Settings } from "./explanation.ts";
import { outageLines } from "./text-of-outage.ts";
import { told } from "./text-of-writes.ts";

export function formatText(all: readonly Explanation[], namespace: string, config: Config): string {
  const isOfManifests = all.some(({ name }) => name !== undefined);
  const parts = isOfManifests
    ? all.map((one) => [`${one.kind} ${keyOf(one)}`, ...sectionsOf([one], config)])
    : [[`Namespace ${namespace}`, ...sectionsOf(all, config)]];
  return parts.map((lines) => `${lines.map(printable).join("\n")}\n`).join("\n");
}

const section = (title: string, lines: readonly string[]) => [
  "",
  title,
  ...indented(lines.length > 0 ? lines : ["none"]),
];

function sectionsOf(all: readonly Explanation[], config: Config): string[] {
  const applied = told(all, ({ rules }) => rules.map((rule) => linesOf(rule, config)));
  const leftOut = told(all, ({ leftOut: rules }) =>
    rules
      .filter(({ reason }) => !IN_SHORT.has(reason))
      .map(({ rule, reason, override, otherwise }) => [
        `${rule}: ${reason}${by(override, config)}`,
        ...otherwise.map((other) => otherLine(other, config)),
      ]),
  );
  return [
    ...section("Rules that apply", applied),
    ...section("Rules left out", [...leftOut, ...leftOutInShort(all)]),
    ...section("With every replica down", outageLines(all)),
  ];
}

/** The commonest reasons, each of which gets one line for all its rules. */
const IN_SHORT = new Map([
  [NOT_NAMED, "Not named in the Config"],
  [FOR_OTHER_WRITES, "For other writes"],
]);

function leftOutInShort(all: readonly Explanation[]): string[] {
  const leftOut = all.flatMap((one) => one.leftOut);
  const inFull = [...all.flatMap(({ rules }) => rules), ...leftOut.filter(({ reason }) => !IN_SHORT.has(reason))];
  const mentioned = new Set(inFull.map(({ rule }) => rule));
  return [...IN_SHORT].flatMap(([wanted, title]) => {
    const names = new Set(
      leftOut.filter(({ rule, reason }) => reason === wanted && !mentioned.has(rule)).map(({ rule }) => rule),
    );
    for (const name of names) mentioned.add(name);
    return names.size > 0 ? `${title}: ${[...names].join(", ")}` : [];
  });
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
