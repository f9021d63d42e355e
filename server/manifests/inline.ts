// The nodes whose end does not depend on what is indented below them: brackets, aliases, and scalars but for | and >.
import type { Cursor } from "./cursor.ts";
import { IN_BRACKETS, PLAIN_START, plainText, quotedText } from "./scalar-text.ts";
import { emptyNode, scalarNode, type Pair, type YamlNode } from "./tree.ts";

export const EXPECTED_KEY =
  'Expected "key: value" here or just above. Look for a missing colon, a no-break space, or text that is not YAML.';

/** Far above any CRD's schema, and far below what would overflow the stack. */
const MAX_DEPTH = 1000;

const ANCHOR_OR_ALIAS = /[&*][^ \t\n,:[\]{}]*/y;
const TAG = /![^ \t\n]*/y;
const SPACE = /[ \t]*/y;
const ONE_CHARACTER = /[^]/y;
const NOTHING_HERE = /[,\]}#\n]|:(?![^ \t\n])|$/y;
export const EXPLICIT_KEY = /\?(?![^ \t\n])/y;

export class InlineReader {
  readonly #cursor: Cursor;
  /** An anchor has no node until its content has been read. */
  readonly #anchors = new Map<string, { node?: YamlNode }>();
  #depth = 0;

  constructor(cursor: Cursor) {
    this.#cursor = cursor;
  }

  node(indent: number): YamlNode {
    const cursor = this.#cursor;
    const { line, next } = cursor;
    if (next === "&" || next === "!") return this.withProperty(() => this.#afterProperty(indent));
    if (next === "*") return this.#alias();
    if (next === '"' || next === "'") return scalarNode(line, quotedText(cursor), false);
    if (next === "[") return { kind: "list", line, items: this.#bracketed("]", () => this.#item()) };
    if (next === "{") return { kind: "map", line, pairs: this.#bracketed("}", () => this.#pair(this.#key())) };
    if (cursor.sees(PLAIN_START)) return scalarNode(line, plainText(cursor, indent), true);
    return cursor.fail(
      indent === IN_BRACKETS ? "Expected a value here. Add one, or put the text in quotes." : EXPECTED_KEY,
    );
  }

  /** Reads one anchor or tag, and gives it to the node that follows. */
  withProperty(read: () => YamlNode): YamlNode {
    const tag = this.#cursor.take(TAG);
    const anchor: { node?: YamlNode } = {};
    if (!tag) this.#anchors.set(this.#cursor.take(ANCHOR_OR_ALIAS).slice(1), anchor);
    const node = (anchor.node = this.nested(read));
    if (tag && node.kind === "scalar") node.tag = tag.replace(/^!<tag:yaml\.org,2002:(.*)>$/, "!!$1");
    return node;
  }

  nested<T>(read: () => T): T {
    if (++this.#depth > MAX_DEPTH) this.#cursor.fail(`This is nested more than ${MAX_DEPTH} deep. Flatten it.`);
    const result = read();
    this.#depth--;
    return result;
  }

  #afterProperty(indent: number): YamlNode {
    if (indent === IN_BRACKETS) this.#cursor.skipSpace();
    else this.#cursor.take(SPACE);
    return this.#optional(indent);
  }

  #optional(indent: number): YamlNode {
    return this.#cursor.sees(NOTHING_HERE) ? emptyNode(this.#cursor.line) : this.node(indent);
  }

  #alias(): YamlNode {
    const cursor: Cursor = this.#cursor;
    const name = cursor.take(ANCHOR_OR_ALIAS).slice(1);
    const anchor = this.#anchors.get(name);
    if (!anchor) cursor.fail(`Unresolved alias "${name}". Set its anchor earlier in the same document.`);
    if (!anchor.node) cursor.fail("This alias is circular. Move it out of its anchor.");
    return { ...anchor.node, line: cursor.line };
  }

  #bracketed<T>(close: string, read: () => T): T[] {
    const cursor = this.#cursor;
    const entries: T[] = [];
    do {
      this.#skipPunctuation();
      if (cursor.next === close || cursor.isAtDocumentEnd) break;
      entries.push(this.nested(read));
      cursor.skipSpace();
    } while (cursor.next === ",");
    if (cursor.isAtDocumentEnd) cursor.fail("Missing closing ] or }. Add it.");
    if (cursor.next !== close) cursor.fail("Missing comma, ] or }. Add it, or put the text in quotes.");
    cursor.take(ONE_CHARACTER);
    return entries;
  }

  /** `[a: b]` is a list that holds a map. */
  #item(): YamlNode {
    const isExplicit = this.#cursor.sees(EXPLICIT_KEY);
    const key = this.#key();
    return isExplicit || this.#cursor.next === ":" ? { kind: "map", line: key.line, pairs: [this.#pair(key)] } : key;
  }

  #key(): YamlNode {
    if (this.#cursor.take(EXPLICIT_KEY)) this.#cursor.skipSpace();
    const key = this.node(IN_BRACKETS);
    this.#cursor.skipSpace();
    return key;
  }

  #pair(key: YamlNode): Pair {
    if (this.#cursor.next !== ":") return [key, emptyNode(key.line)];
    this.#skipPunctuation();
    return [key, this.#optional(IN_BRACKETS)];
  }

  #skipPunctuation(): void {
    this.#cursor.take(ONE_CHARACTER);
    this.#cursor.skipSpace();
  }
}
