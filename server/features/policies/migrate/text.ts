// A plan for a terminal.
import { Document, isCollection, visit } from "yaml";
import { keyOf } from "../../../kube/object.ts";
import type { PolicyRule as RbacRule } from "../../../ruleset/rights.ts";
import { groupBy } from "../../../support/collections.ts";
import { indented, printable, truncate } from "../../../support/text.ts";
import { needsPerson, type Assessment, type Comparison, type Outage, type Plan } from "./plan.ts";

const SURVIVING: Record<Outage["survive"], string> = {
  all: "it holds up no write.",
  compliant: "compliant writes go through.",
  "left-out": "only the writes that it leaves out go through.",
  none: "every write that it matches fails.",
};

const HOLDERS = { lookups: "The replicas need", audits: "Audits need", generation: "The controller needs" } as const;

const MOST_LISTED = 5;
const LONGEST_MESSAGE = 200;

const section = (title: string, lines: readonly string[]) => (lines.length > 0 ? [title, ...indented(lines), ""] : []);
const remarks = ({ problems, notes }: Pick<Plan, "problems" | "notes">) => [
  ...problems.map((problem) => `To do: ${problem}`),
  ...notes.map((note) => `Note: ${note}`),
];

export function formatText(plan: Plan): string {
  const { policies, comparison } = plan;
  const running = policies.filter(({ runs }) => runs).length;
  const lines = [
    ...policies.flatMap((one) => section(headlineOf(one), detailsOf(one))),
    ...section("Compared with Kyverno's reports", comparison ? comparisonLines(comparison) : []),
    ...section("Values for the chart", formatValues(plan).trimEnd().split("\n")),
    ...section("Kyverno's settings", remarks(plan)),
    `Policies that run: ${running} of ${policies.length}. Things that need a person: ${needsPerson(plan)}.`,
  ];
  return `${lines.map(printable).join("\n")}\n`;
}

/** Each RBAC rule is on one line. Helm reads YAML 1.1, in which a bare `off` is false. */
export function formatValues({ values }: Plan): string {
  const document = new Document(values, { version: "1.1", aliasDuplicateObjects: false });
  visit(document, (_, node) => {
    if (isCollection(node) && node.has("verbs")) node.flow = true;
  });
  return document.toString({ lineWidth: 0, directives: false });
}

const headlineOf = (one: Assessment) =>
  `${one.kind} ${keyOf(one)}${one.file ? ` (${one.file})` : ""}: ${one.runs ? "runs" : "does not run"}`;

function detailsOf(one: Assessment): string[] {
  if (!one.runs) return one.errors.map(({ field, message }) => `To do: ${field}: ${message}`);
  const { survive, reasons, heldUpBy } = one.outage;
  const rights = (["lookups", "audits", "generation"] as const).filter((key) => one.rights[key].length > 0);
  return [
    ["In an outage", SURVIVING[survive], ...reasons].join(" "),
    ...(survive === "compliant" && heldUpBy.length > 0 ? [`But they may wait for ${some(heldUpBy).join(", ")}.`] : []),
    ...rights.map((key) => `${HOLDERS[key]}: ${one.rights[key].map(describeRight).join("; ")}`),
    ...remarks(one),
  ];
}

function describeRight({ verbs, apiGroups: [group], resources, resourceNames, namespace }: RbacRule): string {
  const kinds = resources.map((resource) => (group ? `${resource}.${group}` : resource));
  const place = `${resourceNames ? ` named ${resourceNames.join(", ")}` : ""}${namespace ? ` in ${namespace}` : ""}`;
  return `${verbs.join(", ")} on ${kinds.join(", ")}${place}`;
}

function comparisonLines({ compared, notCompared, differences }: Comparison): string[] {
  const groups = groupBy(differences, ({ policy, rule, kyverno, gatehouse }) => {
    return `To do: ${[policy, rule].filter(Boolean).join("/")}: Kyverno has ${kyverno}, and Gatehouse ${gatehouse}`;
  });
  return [
    `Results compared: ${compared}. Not compared: ${notCompared}. Differences: ${differences.length}.`,
    ...[...groups].flatMap(([title, all]) => [
      title,
      ...indented(some(all.map(({ object, message = "" }) => `${object}: ${truncate(message, LONGEST_MESSAGE)}`))),
    ]),
  ];
}

const some = (items: readonly string[]) =>
  items.length > MOST_LISTED ? [...items.slice(0, MOST_LISTED), `and ${items.length - MOST_LISTED} more`] : items;
