export function quantile(values: readonly number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(fraction * (values.length - 1))] ?? NaN;
}

export const median = (values: readonly number[]) => quantile(values, 0.5);

export const figure = (value: number, digits = 0) =>
  value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });

/** Prints rows as a Markdown table, with the first row's keys as its heading. */
export function printTable(rows: readonly Record<string, string>[]): void {
  const heading = Object.keys(rows[0] ?? {});
  const lines = [heading, heading.map(() => "---"), ...rows.map((row) => Object.values(row))];
  console.log(`\n${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n`);
}

export type Target = { what: string; value: number } & ({ atLeast: number } | { atMost: number });

/** Prints each target beside its figure, and returns whether all are met. */
export function judge(targets: readonly Target[]): boolean {
  const isMet = (target: Target) =>
    "atLeast" in target ? target.value >= target.atLeast : target.value <= target.atMost;
  printTable(
    targets.map((target) => ({
      Figure: target.what,
      Measured: figure(target.value, Number.isInteger(target.value) ? 0 : 2),
      Target: "atLeast" in target ? `at least ${target.atLeast}` : `at most ${target.atMost}`,
      Met: isMet(target) ? "yes" : "NO",
    })),
  );
  return targets.every(isMet);
}
