import { YamlError } from "./tree.ts";

const DOCUMENT_MARKER = /(?:---|\.\.\.)(?![^ \t\n])/y;
const REST_OF_LINE = /[^\n]*/y;

/** A place in a text, which moves on as patterns are matched there. Each pattern must have the sticky flag. */
export class Cursor {
  readonly #text: string;
  #offset = 0;
  #lineStart = 0;
  /** Where the spaces that start this line end. */
  #margin = 0;
  #lineEnd = 0;
  line: number;
  /** The character at this place. Undefined at the end of the text. */
  next: string | undefined;

  constructor(text: string, firstLine: number) {
    this.#text = text;
    this.line = firstLine;
    this.#enterLine(0);
    this.#moveTo(0);
  }

  get column(): number {
    return this.#offset - this.#lineStart;
  }

  /** What stands before this place on its line. */
  get before(): string {
    return this.#text.slice(this.#lineStart, this.#offset);
  }

  /** Whether only spaces stand before this place on its line. */
  get isAtMargin(): boolean {
    return this.#offset <= this.#margin;
  }

  get isAtDocumentEnd(): boolean {
    return this.next === undefined || (this.column === 0 && this.sees(DOCUMENT_MARKER));
  }

  sees(pattern: RegExp): boolean {
    pattern.lastIndex = this.#offset;
    return pattern.test(this.#text);
  }

  /** Moves past a match and returns it. With none, it stays and returns "". */
  take(pattern: RegExp): string {
    const start = this.#offset;
    if (!this.sees(pattern)) return "";
    this.#moveTo(pattern.lastIndex);
    return this.#text.slice(start, this.#offset);
  }

  /** Moves past spaces, tabs and line breaks. */
  skipBlanks(): void {
    while (this.next === " " || this.next === "\n" || this.next === "\t") {
      this.#moveTo(this.#offset + 1);
      if (this.#offset < this.#margin) this.#moveTo(this.#margin);
    }
  }

  /** Moves past comments too. */
  skipSpace(): void {
    for (this.skipBlanks(); this.next === "#"; this.skipBlanks()) this.take(REST_OF_LINE);
  }

  fail(message: string, line = this.line): never {
    throw new YamlError(line, message);
  }

  #moveTo(offset: number): void {
    this.#offset = offset;
    this.next = offset < this.#text.length ? this.#text[offset] : undefined;
    for (; this.#lineEnd >= 0 && this.#lineEnd < offset; this.line++) this.#enterLine(this.#lineEnd + 1);
  }

  #enterLine(start: number): void {
    const text = this.#text;
    let margin = start;
    while (margin < text.length && text[margin] === " ") margin++;
    this.#lineStart = start;
    this.#margin = margin;
    this.#lineEnd = text.indexOf("\n", margin);
  }
}
