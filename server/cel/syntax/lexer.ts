import { fail, quoted } from "../errors.ts";

const PATTERNS = {
  space: /[ \t\n\f\r]+|\/\/[^\n]*/,
  quote: /[bB]?[rR]?(?:"""|'''|"|')/,
  double: /\d*\.\d+(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+/,
  uint: /(?:0x[\da-fA-F]+|\d+)[uU]/,
  int: /0x[\da-fA-F]+|\d+/,
  word: /[A-Za-z_]\w*/,
  quotedName: /`[\w./ -]+`/,
  symbol: /[=!<>]=|&&|\|\||[-+*/%!<>?:.,()[\]{}]/,
};
const KINDS = Object.keys(PATTERNS) as (keyof typeof PATTERNS)[];
const TOKEN = new RegExp(KINDS.map((kind) => `(${PATTERNS[kind].source})`).join("|"), "y");

export interface Token {
  kind: Exclude<keyof typeof PATTERNS, "space"> | "end";
  text: string;
  start: number;
  end: number;
  /** What a quote holds. */
  value?: string | Uint8Array;
}

export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  for (let start = 0; start < source.length;) {
    TOKEN.lastIndex = start;
    const match = TOKEN.exec(source) ?? fail(`unexpected character ${quoted(source.charAt(start))}`, start);
    const [text] = match;
    const kind = KINDS[match.indexOf(text, 1) - 1] ?? "space";
    const token = kind === "quote" ? readQuote(source, start, text) : { end: start + text.length };
    if (kind !== "space") tokens.push({ kind, text, start, ...token });
    start = token.end;
  }
  return tokens;
}

function readQuote(source: string, start: number, opening: string): Pick<Token, "end" | "value"> {
  const quote = opening.replace(/^\w+/, "");
  const [isRaw, isBytes] = [/r/i.test(opening), /b/i.test(opening)];
  const from = start + opening.length;
  let to = from;
  while (!source.startsWith(quote, to)) {
    const char = source[to];
    if (char === undefined || (quote.length === 1 && (char === "\n" || char === "\r"))) {
      fail(`this string has no closing ${quote}`, start);
    }
    to += char === "\\" && !isRaw ? 2 : 1;
  }
  const written = source.slice(from, to).replace(/\r\n?/g, "\n");
  // Bytes are unescaped as one character each, so that `\xff` is one byte and `ÿ` is two.
  const text = isBytes ? Buffer.from(written).toString("latin1") : written;
  const value = isRaw ? text : unescape(text, isBytes, start);
  return { end: to + quote.length, value: isBytes ? Buffer.from(value, "latin1") : value };
}

const ESCAPE = /\\(?:([abfnrtv"'\\?`])|([0-3][0-7]{2})|[xX]([\da-fA-F]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|.?)/gs;
const CONTROLS: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

function unescape(text: string, isBytes: boolean, at: number): string {
  return text.replace(ESCAPE, (escape, char?: string, octal?: string, hex?: string, short?: string, long?: string) => {
    if (char) return CONTROLS[char] ?? char;
    const code = octal ? parseInt(octal, 8) : parseInt(hex ?? (isBytes ? "" : (short ?? long ?? "")), 16);
    if (code < 0xd800 || (code > 0xdfff && code <= 0x10ffff)) return String.fromCodePoint(code);
    return fail(`${quoted(escape)} is no escape. Double the backslash, or write a raw string, r"..."`, at);
  });
}
