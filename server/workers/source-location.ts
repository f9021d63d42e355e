// Finds the line of a module that an error came from.
import { readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { fileURLToPath } from "node:url";
import { memoized } from "../support/collections.ts";

const OWN_CODE = fileURLToPath(new URL("../", import.meta.url));

export const isOwnCode = (file: string) => file.startsWith(OWN_CODE) || file.includes("/node_modules/jiti/");
export const isPackage = (file: string) => file.includes("/node_modules/");

/** `file:line` of the innermost place that is the user's code, or else is in that module. */
export function placeOf(error: unknown, module?: string): string | undefined {
  // A syntax error has its place on a line to itself. Any other has it in the frames of its stack.
  const stack = error instanceof Error ? (error.stack ?? "") : "";
  const places = [...stack.matchAll(/^ *(?:at (?:async )?(?:.*? \()?)?(\/.+?):(\d+)(?::\d+)?\)?$/gm)];
  const [, file, line] = places.find(([, one = ""]) => one === module || !(isOwnCode(one) || isPackage(one))) ?? [];
  if (!file) return undefined;
  // Compiling keeps the lines and not the columns, so take the line's last mapping.
  const origin = sourceMapOf(file)?.findEntry(Number(line) - 1, Number.MAX_SAFE_INTEGER);
  return origin && "originalSource" in origin
    ? `${origin.originalSource}:${origin.originalLine + 1}`
    : `${file}:${line}`;
}

/** A bundle carries one inline. */
const sourceMapOf = memoized((file): SourceMap | undefined => {
  try {
    const [, data] = /^\/\/# sourceMappingURL=data:.*?base64,(.+)$/m.exec(readFileSync(file, "utf8")) ?? [];
    return data ? new SourceMap(JSON.parse(Buffer.from(data, "base64").toString())) : undefined;
  } catch {
    // A stack may name any path, and the error that is being explained matters more than this one.
    return undefined;
  }
});
