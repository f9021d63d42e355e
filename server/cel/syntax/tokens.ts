import { fail, quoted } from "../errors.ts";
import { type Token, tokenize } from "./lexer.ts";

/** The parser's place in an expression. */
export class Tokens {
  readonly #tokens: Token[];
  readonly #end: Token;
  #index = 0;

  constructor(source: string) {
    this.#tokens = tokenize(source);
    this.#end = { kind: "end", text: "", start: source.length, end: source.length };
  }

  /** Where the last token that was taken ends. */
  get offset(): number {
    return this.peek(-1).end;
  }

  peek(ahead = 0): Token {
    return this.#tokens[this.#index + ahead] ?? this.#end;
  }

  take(): Token {
    return this.#tokens[this.#index++] ?? this.#end;
  }

  accept(text: string): boolean {
    const isNext = this.peek().text === text;
    if (isNext) this.#index++;
    return isNext;
  }

  expect(text: string): void {
    if (!this.accept(text)) this.unexpected(`"${text}"`);
  }

  unexpected(wanted: string): never {
    const { kind, text, start } = this.peek();
    const found = kind === "end" ? "the end" : kind === "quote" ? "a string" : quoted(text);
    return fail(`expected ${wanted}, but found ${found}`, start);
  }

  /** Items with commas between them, up to the closing bracket. Only a call allows no comma after the last. */
  listUntil<T>(closing: string, read: () => T): T[] {
    const items: T[] = [];
    if (this.accept(closing)) return items;
    do items.push(read());
    while (this.accept(",") && (closing === ")" || this.peek().text !== closing));
    this.expect(closing);
    return items;
  }
}
