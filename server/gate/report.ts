import type { Phase } from "../entries/entry.ts";
import type { Diagnosis, Problem } from "../probe/diagnosis.ts";
import { groupBy } from "../support/collections.ts";

/** Any result but a failure. */
export interface Accepted {
  result: "proved" | "reachable" | "not probed";
  reason: string;
  /** False where the API server has no kind for the entry, as when a CRD is absent. */
  served?: false;
}

export type Outcome = Accepted | ({ result: "failed" } & Diagnosis);

/** What one replica, or one API server, showed of one entry. */
export type Cell = { target: string; via: "direct" | "api-server" } & Outcome;

export interface Row {
  configuration: string;
  name: string;
  phase: Phase;
  path: string;
  cells: Cell[];
}

/** The entries that share a Service or a URL. */
export interface Table {
  backend: string;
  /** Its name, if the backend is an installation of Gatehouse. */
  installation?: string;
  rows: Row[];
}

/** A rule that cannot work on a replica just now, though the replica is ready. */
export interface DegradedRule {
  replica: string;
  rule: string;
  reason: string;
  enforces: boolean;
}

export interface Findings {
  tables: Table[];
  problems: Problem[];
  degraded: DegradedRule[];
  /** What the gate could not look at, where that is no failure. */
  notes: string[];
}

/** The last round's findings. */
export interface Report extends Findings {
  passed: boolean;
  /** How many rounds in a row have found no failure. */
  cleanRounds: number;
  elapsedMs: number;
}

export const proved = (reason: string): Accepted => ({ result: "proved", reason });
export const reachable = (reason: string): Accepted => ({ result: "reachable", reason });
export const notProbed = (reason: string): Accepted => ({ result: "not probed", reason });
export const failed = (diagnosis: Diagnosis): Outcome => ({ result: "failed", ...diagnosis });

export function merge(parts: Partial<Findings>[]): Findings {
  return {
    tables: parts.flatMap(({ tables = [] }) => tables),
    problems: parts.flatMap(({ problems = [] }) => problems),
    degraded: parts.flatMap(({ degraded = [] }) => degraded),
    notes: parts.flatMap(({ notes = [] }) => notes),
  };
}

/** The result as people are told it. */
export function labelOf(outcome: Outcome): string {
  return outcome.result !== "failed" && outcome.served === false ? "not served" : outcome.result;
}

export const rowsOf = ({ tables }: Findings): Row[] => tables.flatMap(({ rows }) => rows);

export type Failure = Problem & { entry?: string };

/** Every failure, the likeliest root causes first: problems, then replicas, then what the API servers saw. */
export function failuresOf(findings: Findings): Failure[] {
  const inCells = (via: Cell["via"]) =>
    rowsOf(findings).flatMap(({ name, cells }) =>
      cells.flatMap((cell) => (cell.result === "failed" && cell.via === via ? [{ ...cell, entry: name }] : [])),
    );
  return [...findings.problems, ...inCells("direct"), ...inCells("api-server")];
}

/** One frozen replica fails every row, and is worth saying once. */
export function groupFailures(findings: Findings): [Failure, ...Failure[]][] {
  const keyOf = ({ target, cause, entry, message }: Failure) => `${target} ${cause} ${entry ? "" : message}`;
  return [...groupBy(failuresOf(findings), keyOf).values()];
}
