import type { RuleTally } from "../offline/report.ts";
import type { Audited } from "./judge.ts";

/** Counts, for each rule, the objects that had each result. */
export class Tally {
  readonly #rows: Map<string, RuleTally>;

  constructor(rules: readonly string[]) {
    const none = { passed: 0, refused: 0, warned: 0, excused: 0, undecided: 0 };
    this.#rows = new Map(rules.map((rule) => [rule, { rule, ...none }]));
  }

  add({ passed, violations, excused, failures }: Omit<Audited, "passed"> & { passed: readonly string[] }): void {
    const rulesOf = (found: readonly { rule: string }[]) => found.map(({ rule }) => rule);
    this.#count("passed", passed);
    this.#count("refused", rulesOf(violations.filter(({ mode }) => mode === "enforce")));
    this.#count("warned", rulesOf(violations.filter(({ mode }) => mode !== "enforce")));
    this.#count("excused", rulesOf(excused));
    this.#count("undecided", rulesOf(failures));
  }

  /** The rules that most objects break come first. */
  get rows(): RuleTally[] {
    const faults = ({ refused, warned, undecided }: RuleTally) => refused + warned + undecided;
    return [...this.#rows.values()].toSorted((a, b) => faults(b) - faults(a) || (a.rule < b.rule ? -1 : 1));
  }

  #count(column: Exclude<keyof RuleTally, "rule">, rules: readonly string[]): void {
    for (const rule of new Set(rules)) {
      const row = this.#rows.get(rule);
      if (row) row[column]++;
    }
  }
}
