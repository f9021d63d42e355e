// What fails the gate though no probe failed. The controller's rounds leave these out: it has other alerts for them.
import { problem, type Problem } from "../probe/diagnosis.ts";
import { groupBy } from "../support/collections.ts";
import { failuresOf, type Findings, type Table } from "./report.ts";

export function withUnproved(findings: Findings, allowUnproved: boolean): Findings {
  const found = { ...findings, problems: [...findings.problems, ...degradedProblems(findings)] };
  // Any other failure is the likelier reason that nothing was proved.
  if (allowUnproved || failuresOf(found).length > 0) return found;
  const ofInstallations = found.tables.filter(({ installation }) => installation).flatMap((one) => unprovedIn([one]));
  return { ...found, problems: ofInstallations.length > 0 ? ofInstallations : unprovedIn(found.tables) };
}

/** Such a rule fails the writes that it matches, or with `onError: admit` lets them all through. */
function degradedProblems({ degraded }: Findings): Problem[] {
  const enforcing = degraded.filter(({ enforces }) => enforces);
  return [...groupBy(enforcing, ({ rule }) => rule)].map(([rule, group]) => {
    const replicas = group.map(({ replica }) => replica).join(", ");
    return problem(`rule ${rule}`, "degraded", `it enforces, and cannot work on ${replicas}: ${group[0].reason}`);
  });
}

/** The API servers that were seen to call none of these entries. Replicas that answer the gate say nothing of that. */
function unprovedIn(tables: Table[]): Problem[] {
  const backends = tables.map(({ backend }) => backend).join(", ");
  const cells = tables
    .flatMap(({ rows }) => rows.flatMap((row) => row.cells))
    .flatMap((cell) => (cell.via === "api-server" && cell.result !== "failed" ? [cell] : []));
  return [...groupBy(cells, ({ target }) => target)].flatMap(([target, column]) => {
    if (column.some(({ result }) => result === "proved")) return [];
    const { reason } = column.find(({ served }) => served !== false) ?? column[0];
    return [problem(target, "unproved", `no dry run showed that it calls ${backends}: ${reason}`)];
  });
}
