import { createRequire } from "node:module";
import type * as Parser from "@jmespath-community/jmespath";
import { fail, quoted } from "../../../../cel/errors.ts";
import { messageOf } from "../../../../support/errors.ts";

export type Node = ReturnType<typeof Parser.compile>;

const MOST_CHARACTERS = 20_000;

/** Raw strings, quoted names and JSON literals. One that is not closed runs to the end, so no text is read twice. */
export const QUOTED = /'(?:\\'|[^'])*(?:'|$)|"(?:\\.?|[^"\\])*(?:"|$)|`(?:\\.?|[^`\\])*(?:`|$)/gs;

/** Stands in a query's text for a value that is known only when it runs. Unicode reserves these characters for such use. */
export const placeholder = (index: number) => `\uFDD0${index}\uFDD1`;
export const PLACEHOLDER = /\uFDD0(\d+)\uFDD1/;

let parser: typeof Parser | undefined;

export function parse(text: string, { keepsBackslashes }: { keepsBackslashes: boolean }): Node {
  if (text.length > MOST_CHARACTERS) fail(`the query is longer than ${MOST_CHARACTERS} characters`);
  if (!`${text}\0`.replace(QUOTED, "").endsWith("\0")) fail(`${quoted(text)} has a quote that is not closed`);
  parser ??= createRequire(import.meta.url)("@jmespath-community/jmespath") as typeof Parser;
  try {
    const respelled = text.replace(QUOTED, (token) => respell(token, keepsBackslashes));
    return parser.compile(respelled, { enable_legacy_literals: true });
  } catch (error) {
    const reason = error instanceof RangeError ? "it is nested too deep" : messageOf(error).slice(0, 200);
    return fail(`${quoted(text)} is no JMESPath: ${reason.replace(/^Syntax error[:,] /, "")}`);
  }
}

const literal = (json: string) => `\`${json.replaceAll("`", "\\u0060")}\``;

/** Writes a token so that the parser reads it as Go's does. */
function respell(token: string, keepsBackslashes: boolean): string {
  const inside = token.slice(1, -1);
  if (token.startsWith('"')) return token;
  if (token.startsWith("'")) {
    return literal(JSON.stringify(inside.replace(keepsBackslashes ? /\\(')/g : /\\(['\\])/g, "$1")));
  }
  const json = inside.replaceAll("\\`", "`");
  return PLACEHOLDER.test(json) ? `parse_json(${literal(JSON.stringify(json))})` : literal(json.trim());
}
