import type { Path } from "../../../manifests/yaml.ts";
import type { Compilation } from "./body.ts";
import type { Call } from "./call.ts";
import type { Scope } from "./scope.ts";
import { compileExpression } from "./variables.ts";

/** Computes a context entry. */
export type Load = (call: Call, scope: Scope) => unknown;

/** What an entry's `jmesPath` makes of what was read. */
export function compileProjection(jmesPath: string | undefined, at: Path, { errors }: Compilation) {
  const expression = jmesPath ? compileExpression(jmesPath, [...at, "jmesPath"], errors) : undefined;
  return (found: unknown, scope: Scope): unknown => (expression ? expression.search(found, scope) : found);
}
