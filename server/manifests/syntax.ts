// Reads YAML's documents, and the lists and maps that indentation makes.
//
// kubectl's grammar is more lenient than the standard's: quotes and brackets may go on at any column, and a comment may
// touch them. The `yaml` package refuses such files, and takes four times as long over the others.
import { Cursor } from "./cursor.ts";
import { EXPECTED_KEY, EXPLICIT_KEY, InlineReader } from "./inline.ts";
import { blockText } from "./scalar-text.ts";
import { emptyNode, scalarNode, YamlError, type Pair, type YamlNode } from "./tree.ts";

const BAD_INDENTATION =
  "Bad indentation. Line it up with its siblings, and put text that holds a colon and a space in quotes.";

const CONTROL_CHARACTER = /[^\t\n -\uFFFF]/;
const DIRECTIVES = /(?:%[^\n]*\s+)*/y;
const DOCUMENT_START = /---(?![^ \t\n])/y;
const DOCUMENT_END = /\.\.\./y;
const DASH = /-(?![^ \t\n])/y;
const COLON = /[ \t]*:(?![^ \t\n])/y;
/** Nearly every key is one, and takes a quarter of the steps so. */
const WORD_AND_COLON = /\w[\w./-]*:(?=[ \n])/y;
/** An anchor or tag with more on its line belongs to that, even if it is the first key of a map. */
const PROPERTIES_ALONE = /(?:[&!][^ \t\n]*(?:[ \t]+|(?=\n)|$)){1,2}(?=[\n#|>]|$)/y;

/** The root of each document. Throws a YamlError. */
export function parseTrees(text: string, firstLine: number): YamlNode[] {
  const control = text.search(CONTROL_CHARACTER);
  if (control >= 0) {
    const line = firstLine + text.slice(0, control).split("\n").length - 1;
    throw new YamlError(line, "Control characters are not allowed. Remove it, or escape it in double quotes.");
  }
  const cursor = new Cursor(text.endsWith("\n") ? text : `${text}\n`, firstLine);
  const trees = [];
  for (cursor.skipSpace(); cursor.next !== undefined; cursor.skipSpace())
    trees.push(new BlockReader(cursor).document());
  return trees;
}

/** Each `indent` is the column of the list or map that holds what is read. */
class BlockReader {
  readonly #cursor: Cursor;
  readonly #inline: InlineReader;

  constructor(cursor: Cursor) {
    this.#cursor = cursor;
    this.#inline = new InlineReader(cursor);
  }

  document(): YamlNode {
    const cursor = this.#cursor;
    if (cursor.take(DIRECTIVES)) cursor.skipSpace();
    if (cursor.column === 0) cursor.take(DOCUMENT_START);
    const root = this.#node(-1);
    cursor.skipSpace();
    if (!cursor.isAtDocumentEnd) cursor.fail(EXPECTED_KEY);
    cursor.take(DOCUMENT_END);
    return root;
  }

  /** After a key, a list may stand at the key's own column, but no list or map may start on the key's line. */
  #node(indent: number, keyLine?: number): YamlNode {
    const cursor = this.#cursor;
    const start = cursor.line;
    cursor.skipSpace();
    const { line, column } = cursor;
    const isList = cursor.next === "-" && cursor.sees(DASH);
    const least = isList && keyLine !== undefined ? indent : indent + 1;
    if (cursor.isAtDocumentEnd || column < least) return emptyNode(start);

    const hasProperty = cursor.next === "&" || cursor.next === "!";
    if (hasProperty && cursor.sees(PROPERTIES_ALONE))
      return this.#inline.withProperty(() => this.#node(indent, keyLine));
    if (cursor.next === "|" || cursor.next === ">") return scalarNode(line, blockText(cursor, indent), false);
    if (line === keyLine) return this.#inline.node(indent);

    // Tabs may indent JSON.
    if (indent >= 0 || isList) this.#refuseTabs();
    if (isList) return this.#inline.nested(() => this.#list(column));
    if (cursor.sees(WORD_AND_COLON) || cursor.sees(EXPLICIT_KEY)) return this.#inline.nested(() => this.#map(column));
    const first = this.#inline.node(indent);
    return cursor.line === line && cursor.sees(COLON) ? this.#inline.nested(() => this.#map(column, first)) : first;
  }

  #list(indent: number): YamlNode {
    const { line } = this.#cursor;
    const items = [];
    do {
      this.#cursor.take(DASH);
      items.push(this.#node(indent));
    } while (this.#goesOn(indent) && this.#cursor.sees(DASH));
    return { kind: "list", line, items };
  }

  #map(indent: number, firstKey?: YamlNode): YamlNode {
    const { line } = this.#cursor;
    const pairs = [firstKey ? this.#pairWith(firstKey, indent) : this.#pair(indent)];
    while (this.#goesOn(indent)) pairs.push(this.#pair(indent));
    return { kind: "map", line, pairs };
  }

  #pair(indent: number): Pair {
    const cursor = this.#cursor;
    const word = cursor.take(WORD_AND_COLON);
    if (word) return [scalarNode(cursor.line, word.slice(0, -1), true), this.#node(indent, cursor.line)];
    if (cursor.take(EXPLICIT_KEY)) {
      const key = this.#node(indent);
      return [key, this.#goesOn(indent) && cursor.take(COLON) ? this.#node(indent) : emptyNode(key.line)];
    }
    if (cursor.sees(DASH)) cursor.fail(BAD_INDENTATION);
    if (cursor.sees(COLON)) cursor.fail("A key is missing before a colon. Add it.");
    return this.#pairWith(this.#inline.node(indent), indent);
  }

  #pairWith(key: YamlNode, indent: number): Pair {
    const cursor = this.#cursor;
    if (cursor.line !== key.line || !cursor.take(COLON)) cursor.fail(EXPECTED_KEY);
    return [key, this.#node(indent, key.line)];
  }

  /** Moves to what follows an entry, and says whether it stands at the same column. */
  #goesOn(indent: number): boolean {
    const cursor = this.#cursor;
    cursor.skipSpace();
    if (cursor.isAtDocumentEnd) return false;
    if (cursor.column > indent || !cursor.isAtMargin) {
      this.#refuseTabs();
      cursor.fail(BAD_INDENTATION);
    }
    return cursor.column === indent;
  }

  #refuseTabs(): void {
    if (!this.#cursor.isAtMargin && /^ *\t/.test(this.#cursor.before))
      this.#cursor.fail("Tabs are not allowed as indentation. Use spaces.");
  }
}
