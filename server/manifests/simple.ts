// A short cut for the YAML that kubectl, kustomize and Helm mostly print: maps and lists, with one entry a line.
//
// It builds no tree and reports no error. At anything else it gives up, and syntax.ts reads the document.
import type { Fields } from "../support/json.ts";

/** Printable ASCII, in which no space follows a colon or comes before a #. */
const PLAIN = /(?:[\w/$]|-(?=[\w-]))[!-9;-~]*(?:(?::(?=[!-~])| (?=[!"$-9;-~]))[!-9;-~]*)*/;
const QUOTED = /"[ !#-[\]-~]*"|'[ -&(-~]*'/;
const VALUE = `${PLAIN.source}|${QUOTED.source}|\\{\\}|\\[\\]`;
/** The margin is bounded, and with it the depth. */
const LINE = new RegExp(`( {0,200})(?:#[ -~]*|(- )?(?:(\\w[\\w./-]*):(?: |(?=\\n)))?(${VALUE})?)(?:\\n|$)`, "y");

const AT_END = -1;
/** It is neither equal to a column nor greater, so every map and list ends. */
const GIVEN_UP = NaN;

/** The map that is the whole text, and how many lines stand before it. */
export function readSimple(text: string, plainValue: (text: string) => unknown) {
  const reader = new SimpleReader(text, plainValue);
  const linesBefore = reader.linesRead - 1;
  const value = reader.column === 0 ? reader.map() : undefined;
  return value && reader.column === AT_END ? { value, linesBefore } : undefined;
}

class SimpleReader {
  readonly #text: string;
  readonly #plainValue: (text: string) => unknown;
  #offset = 0;
  linesRead = 0;
  // The parts of the current line.
  column = 0;
  #hasDash = false;
  #key: string | undefined;
  #value: string | undefined;

  constructor(text: string, plainValue: (text: string) => unknown) {
    this.#text = text;
    this.#plainValue = plainValue;
    this.#nextLine();
  }

  map(): Fields {
    const { column } = this;
    const map: Fields = {};
    while (this.column === column && !this.#hasDash) {
      const key = this.#key;
      if (key === undefined || Object.hasOwn(map, key) || !this.#isOrdinary(key)) this.column = GIVEN_UP;
      else map[key] = this.#value === undefined ? this.#below(column) : this.#inline(this.#value);
    }
    return map;
  }

  /** A key such as `on` is not text, and `__proto__` cannot be assigned. */
  #isOrdinary(key: string): boolean {
    return typeof this.#plainValue(key) === "string" && key !== "__proto__";
  }

  #list(): unknown[] {
    const { column } = this;
    const list = [];
    while (this.column === column && this.#hasDash) {
      this.column += "- ".length;
      this.#hasDash = false;
      list.push(this.#key === undefined && this.#value !== undefined ? this.#inline(this.#value) : this.map());
    }
    // A list that has grown keeps room for more.
    return list.slice();
  }

  /** The value of a key that has none on its line. A list may stand at the key's own column. */
  #below(column: number): unknown {
    this.#nextLine();
    if (this.#hasDash) return this.column >= column ? this.#list() : null;
    return this.column > column ? this.map() : null;
  }

  #inline(text: string): unknown {
    this.#nextLine();
    if (text[0] === '"' || text[0] === "'") return text.slice(1, -1);
    if (text[0] === "{") return {};
    return text[0] === "[" ? [] : this.#plainValue(text);
  }

  /** Passes over comments and empty lines. */
  #nextLine(): void {
    while (this.#offset < this.#text.length) {
      LINE.lastIndex = this.#offset;
      const parts = LINE.exec(this.#text);
      if (!parts) return void (this.column = GIVEN_UP);
      this.#offset = LINE.lastIndex;
      this.linesRead++;
      this.column = parts[1]?.length ?? 0;
      this.#hasDash = parts[2] !== undefined;
      this.#key = parts[3];
      this.#value = parts[4];
      if (this.#hasDash || this.#key !== undefined || this.#value !== undefined) return;
    }
    this.column = AT_END;
  }
}
