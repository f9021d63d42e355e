import { YamlError } from "./tree.ts";

const SPACE_AND_COMMENTS = /(?:[ \t\n]+|#[^\n]*)*/y;
const DOCUMENT_MARKER = /(?:---|\.\.\.)(?![^ \t\n])/y;

/** A place in a text, which moves on as patterns are matched there. Each pattern must have the sticky flag. */
export class Cursor {
  readonly #text: string;
  #offset = 0;
  #lineStart = 0;
  #lineEnd: number;
  line: number;

  constructor(text: string, firstLine: number) {
    this.#text = text;
    this.#lineEnd = text.indexOf("\n");
    this.line = firstLine;
  }

  /** Undefined at the end of the text. */
  get next(): string | undefined {
    return this.#text[this.#offset];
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
    let offset = this.#lineStart;
    while (offset < this.#offset && this.#text[offset] === " ") offset++;
    return offset === this.#offset;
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
    this.#offset = pattern.lastIndex;
    while (this.#lineEnd >= 0 && this.#lineEnd < this.#offset) {
      this.line++;
      this.#lineStart = this.#lineEnd + 1;
      this.#lineEnd = this.#text.indexOf("\n", this.#lineStart);
    }
    return this.#text.slice(start, this.#offset);
  }

  skipSpace(): void {
    if (this.next === " " || this.next === "\n" || this.next === "\t" || this.next === "#")
      this.take(SPACE_AND_COMMENTS);
  }

  fail(message: string, line = this.line): never {
    throw new YamlError(line, message);
  }
}
