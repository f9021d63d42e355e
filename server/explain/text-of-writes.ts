// Groups the writes that have the same explanation, so that it is printed once.
import { groupBy } from "../support/collections.ts";
import { indented } from "../support/text.ts";
import type { Explanation } from "./explanation.ts";

/** Each distinct account once, with the writes that it is true of. An account is a heading, and lines under it. */
export function told(all: readonly Explanation[], accountsOf: (write: Explanation) => string[][]): string[] {
  const accounts = all.flatMap((write) => accountsOf(write).map((lines) => ({ lines, write })));
  return [...groupBy(accounts, ({ lines }) => lines.join("\n")).values()].flatMap((group) => {
    const [heading = "", ...rest] = group[0].lines;
    const writes = [...new Set(group.map(({ write }) => write))];
    return [heading, ...indented([...(all.length > 1 ? [`on ${namesOf(writes)}`] : []), ...rest])];
  });
}

const nameOf = ({ kind, subresource }: Explanation) =>
  [kind === "*" ? "any kind" : kind, subresource].filter(Boolean).join("/");

/** Such as `Job, Pod (create, update); Secret (delete)`. */
export function namesOf(writes: readonly Explanation[]): string {
  const kinds = [...groupBy(writes, nameOf)].map(([name, own]) => ({
    name,
    operations: [...new Set(own.map(({ operation }) => operation.toLowerCase()))].join(", "),
  }));
  const alike = [...groupBy(kinds, ({ operations }) => operations)];
  return alike.map(([operations, group]) => `${group.map(({ name }) => name).join(", ")} (${operations})`).join("; ");
}
