import type { AdmissionResponse } from "../kube/admission-review.ts";
import type { RuleViolation } from "../rules/rule.ts";
import { groupBy } from "../support/collections.ts";
import { printable, truncate } from "../support/text.ts";
import { verdictOf, type Decision, type Failure } from "./decision.ts";
import type { ExcusedViolation } from "./exception.ts";
import { fitWarnings, warningRoom, type WarningGroup } from "./warnings.ts";

/** More than any route can have, and few enough that a huge Ingress cannot make a huge reply. */
const MOST_REPORTED = 100;

/** One line: the field, the value, the reason and the remedy. */
export function describeViolation({ field, value, message, remedy, rule, code }: RuleViolation): string {
  const shown = value === undefined ? "" : ` = ${truncate(JSON.stringify(value), 300)}`;
  const parts = [field && `${field}${shown}:`, message, remedy, labelOf(rule, code)];
  return printable(truncate(parts.filter(Boolean).join(" "), 2000));
}

/** A policy's rule has the policy's name, and after a colon what tells it from others of that name. */
const labelOf = (rule: string, code: string) => `[${rule.replace(/:.*/, "")}/${code}]`;

export function describeFailure({ rule, reason }: Failure): string {
  return printable(`could not decide: rule "${rule}" failed: ${truncate(reason, 500)}`);
}

export function describeExcused({ field, rule, code, exception }: ExcusedViolation): string {
  return printable(truncate(`RuleException "${exception}" excuses ${field || "this"} ${labelOf(rule, code)}`, 2000));
}

/** `room` is how many characters the warnings may take. */
export function respond(uid: string, decision: Decision, room = warningRoom()): AdmissionResponse {
  const { violations, excused, failures, patch } = decision;
  const verdict = verdictOf(decision);
  const response: AdmissionResponse = { uid, allowed: verdict === "admitted" };

  if (violations.length + excused.length + failures.length + decision.warnings.length > 0) {
    const warnings = fitWarnings(warningsOf(decision), room);
    if (warnings.length > 0) response.warnings = warnings;
    response.auditAnnotations = auditAnnotations(decision);
  }
  if (verdict !== "admitted") {
    const message = refusalOf(problemsIn("enforce", decision));
    const refused = verdict === "refused";
    response.status = { code: refused ? 403 : 500, reason: refused ? "Forbidden" : "InternalError", message };
  } else if (patch.length > 0) {
    response.patchType = "JSONPatch";
    response.patch = Buffer.from(JSON.stringify(patch)).toString("base64");
  }
  return response;
}

function warningsOf(decision: Decision): WarningGroup[] {
  const group = <T>(source: string, items: readonly T[], describe: (item: T) => string) => ({
    source,
    count: items.length,
    lines: items.slice(0, MOST_REPORTED).map(describe),
  });
  const excused = decision.excused.filter(({ mode }) => mode !== "audit");
  return [
    group("the rules' own warnings", decision.warnings, printable),
    ...problemsIn("warn", decision),
    group("exceptions", excused, describeExcused),
  ];
}

/** The rules share the room for lines, so that each is heard however much another has found. */
function problemsIn(mode: RuleViolation["mode"], { violations, failures }: Decision): WarningGroup[] {
  const byRule = groupBy(
    violations.filter((violation) => violation.mode === mode),
    ({ rule }) => rule,
  );
  const room = Math.ceil(MOST_REPORTED / byRule.size);
  return [
    ...[...byRule].map(([rule, found]) => ({
      source: rule,
      count: found.length,
      lines: found.slice(0, room).map(describeViolation),
    })),
    ...failures
      .filter((failure) => failure.mode === mode)
      .map((failure) => ({ source: failure.rule, count: 1, lines: [describeFailure(failure)] })),
  ];
}

function refusalOf(problems: readonly WarningGroup[]): string {
  const total = problems.reduce((sum, { count }) => sum + count, 0);
  const listed = (lines: string[]) => lines.map((line) => `\n- ${line}`).join("");
  const linesOf = ({ count, lines }: WarningGroup) =>
    count > lines.length ? [...lines, `and ${count - lines.length} more`] : [...lines];
  const lines = problems.flatMap(linesOf);
  if (total === 1) return lines.join("");
  // Each line ends with its rule's name, so headings help only once a rule has several.
  if (problems.length === 1 || problems.length === total) return `${total} problems:${listed(lines)}`;
  return `${total} problems:${problems.map((one) => `\n\n${one.source}:${listed(linesOf(one))}`).join("")}`;
}

/** Where each violation is, and never what the object holds there: logs outlive objects and have other readers. */
export function withoutValues(violations: readonly (RuleViolation & { exception?: string })[]) {
  return violations.slice(0, MOST_REPORTED).map(({ rule, mode, code, field, exception }) => ({
    rule,
    mode,
    code,
    field: truncate(field, 500),
    ...(exception && { exception }),
  }));
}

function auditAnnotations({ violations, excused, failures }: Decision): Record<string, string> {
  return {
    ...(violations.length > 0 && { violations: JSON.stringify(withoutValues(violations)) }),
    ...(excused.length > 0 && { excused: JSON.stringify(withoutValues(excused)) }),
    ...(failures.length > 0 && { undecided: failures.map(({ rule }) => rule).join(",") }),
  };
}
