// The text of a scalar, in each of the ways to write one. `indent` is the column of the list or map that holds it.
import type { Cursor } from "./cursor.ts";

/** The indent of what stands in brackets, where a line may start at any column. */
export const IN_BRACKETS = -Infinity;

/** A line break becomes a space, unless empty lines follow it. */
const folded = (breaks: number) => "\n".repeat(breaks - 1) || " ";

export const PLAIN_START = /[^ \t\n,[\]{}#&*!|>'"%@`?:-]|[?:-][^ \t\n]/y;
const PLAIN_LINE = /(?:[^ \t\n:]+|:(?=[^ \t\n])|[ \t]+(?=[^ \t\n#:]|:[^ \t\n]))+/y;
const PLAIN_LINE_IN_BRACKETS = /(?:[^ \t\n:,[\]{}]+|:(?=[^ \t\n])|[ \t]+(?=[^ \t\n#:,[\]{}]|:[^ \t\n]))+/y;

export function plainText(cursor: Cursor, indent: number): string {
  const line = indent === IN_BRACKETS ? PLAIN_LINE_IN_BRACKETS : PLAIN_LINE;
  let text = cursor.take(line);
  for (;;) {
    const start = cursor.line;
    cursor.skipBlanks();
    const breaks = cursor.line - start;
    const goesOn = breaks > 0 && cursor.column > indent && cursor.next !== "#" && !cursor.isAtDocumentEnd;
    const more = goesOn && cursor.take(line);
    if (!more) return text;
    text += folded(breaks) + more;
  }
}

const SINGLE_QUOTED = /'[^']*(?:''[^']*)*'(?!')/y;
const DOUBLE_QUOTED = /"[^"\\]*(?:\\[^][^"\\]*)*"/y;
const QUOTE_OR_SPACE = /''|[ \t\n]+/g;
const ESCAPE_OR_SPACE =
  /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|\n[ \t\n]*|[^])|[ \t\n]+/g;

// prettier-ignore
const ESCAPES: Record<string, string> = {
  0: "\0", a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r", e: "\x1b",
  N: "\x85", _: "\xa0", L: "\u2028", P: "\u2029", "\t": "\t", " ": " ", '"': '"', "'": "'", "/": "/", "\\": "\\",
};

/** It may go on at any column. */
export function quotedText(cursor: Cursor): string {
  const { line } = cursor;
  const isSingle = cursor.next === "'";
  const quoted = cursor.take(isSingle ? SINGLE_QUOTED : DOUBLE_QUOTED) || cursor.fail("Missing closing quote. Add it.");
  return quoted.slice(1, -1).replace(isSingle ? QUOTE_OR_SPACE : ESCAPE_OR_SPACE, (match) => {
    if (match === "''") return "'";
    if (!match.startsWith("\\")) return match.includes("\n") ? folded(match.split("\n").length - 1) : match;
    return (
      unescaped(match) ?? cursor.fail(`Unknown escape ${match}. Double the backslash, or use single quotes.`, line)
    );
  });
}

function unescaped(escape: string): string | undefined {
  if (escape[1] === "\n") return escape.slice(2).replace(/[ \t]/g, "");
  return escape.length > 2 ? String.fromCodePoint(parseInt(escape.slice(2), 16)) : ESCAPES[escape.slice(1)];
}

const BLOCK_HEADER = /[|>](?:[-+][1-9]?|[1-9][-+]?)?/y;
const REST_OF_LINE = /[ \t]*(?:#[^\n]*)?/y;
const BREAK_AND_MARGIN = /\n */y;
const LINE = /[^\n]*/y;
/** `>` folds only between lines that start at the margin. */
const FOLDABLE = /(?<=^|\n)([^ \t\n][^\n]*)\n(\n*)(?=[^ \t\n])/g;

/** After `|` or `>`. */
export function blockText(cursor: Cursor, indent: number): string {
  const header = cursor.take(BLOCK_HEADER);
  cursor.take(REST_OF_LINE);
  if (cursor.next && cursor.next !== "\n")
    cursor.fail(`Text follows ${header}. Start it on the next line, or put it all in quotes.`);

  const least = Math.max(indent + 1, 1);
  const given = /\d/.exec(header)?.[0];
  const literal = linesOf(cursor, least, given ? Math.max(indent, 0) + Number(given) : undefined);
  const text = header.startsWith(">")
    ? literal.replace(FOLDABLE, (_, line: string, empty: string) => line + (empty || " "))
    : literal;

  let end = text.length;
  while (text[end - 1] === "\n") end--;
  if (header.includes("+")) return text;
  return text.slice(0, header.includes("-") || end === 0 ? end : end + 1);
}

/** Without their margin, which unless given is that of the first line that is not empty. */
function linesOf(cursor: Cursor, least: number, margin: number | undefined): string {
  const lines = [];
  while (cursor.take(BREAK_AND_MARGIN)) {
    const isEmpty = (cursor.next ?? "\n") === "\n";
    if (!isEmpty) margin ??= Math.max(least, cursor.column);
    if (!isEmpty && cursor.column < (margin ?? 0)) return [...lines, ""].join("\n");
    lines.push(cursor.before.slice(margin ?? Infinity) + cursor.take(LINE));
  }
  return lines.join("\n");
}
