// A YAML document as JSON.
import { messageOf } from "../support/errors.ts";
import { isFields, type Fields } from "../support/json.ts";
import { keyText, taggedScalar, type Scalar } from "./scalars.ts";
import { readSimple } from "./simple.ts";
import { parseTrees } from "./syntax.ts";
import { YamlError, type Pair, type ScalarNode, type YamlNode } from "./tree.ts";

export type Path = readonly (string | number)[];

/** What readers of YAML disagree on. */
export interface Dialect {
  plainScalar(text: string): Scalar;
  /** Whether `<<` replaces a key that was written before it. */
  mergeOverrides: boolean;
}

export interface Document {
  value: unknown;
  /** The line of a field, or of the nearest one above it that is written. */
  lineOf: (path: Path) => number;
  repeatedKeys: { key: string; line: number }[];
}

/** About as many values as kubectl allows: room for an anchor on every line, and none for one that expands without end. */
const maxExpanded = ({ length }: string) => 1000 + Math.min(10 * length, length + 1_000_000);

/** Those that are not empty. Throws a YamlError. */
export function readDocuments(text: string, firstLine: number, dialect: Dialect): Document[] {
  try {
    return readQuickly(text, firstLine, dialect);
  } catch (error) {
    // Nesting has a limit of its own, so only a pattern on millions of words fills the stack.
    if (!(error instanceof RangeError)) throw error;
    throw new YamlError(firstLine, "A value in this document is longer than any that Kubernetes stores. Shorten it.");
  }
}

function readQuickly(text: string, firstLine: number, dialect: Dialect): Document[] {
  const simple = readSimple(text, (plain) => jsonOf(dialect.plainScalar(plain), firstLine));
  if (!simple) return readInFull(text, firstLine, dialect);
  const root = () => parseTrees(text, firstLine)[0] as YamlNode;
  const lineOf = lineFinder(firstLine + simple.linesBefore, (lines) => read(root(), Infinity, dialect, lines).value);
  return [{ value: simple.value, lineOf, repeatedKeys: [] }];
}

/** The same without the short cut. */
export function readInFull(text: string, firstLine: number, dialect: Dialect): Document[] {
  const budget = maxExpanded(text);
  return parseTrees(text, firstLine)
    .map((root) => {
      const { value, repeatedKeys } = read(root, budget, dialect);
      const lineOf = lineFinder(root.line, (lines) => read(root, budget, dialect, lines).value);
      return { value, lineOf, repeatedKeys };
    })
    .filter(({ value }) => value !== null);
}

/** The lines of each list's items and of each map's keys. */
type Lines = Map<unknown, Map<string, number>>;

/** Few documents are asked for a line, and noting them all costs as much as reading the values. */
function lineFinder(rootLine: number, readNoting: (lines: Lines) => unknown): Document["lineOf"] {
  const lines: Lines = new Map();
  let copy: unknown;
  return (path) => {
    if (path.length === 0) return rootLine;
    let here: unknown = (copy ??= readNoting(lines));
    let line = rootLine;
    for (const step of path) {
      const found = lines.get(here)?.get(String(step));
      if (found === undefined) break;
      [here, line] = [(here as Fields)[step], found];
    }
    return line;
  };
}

function read(root: YamlNode, budget: number, dialect: Dialect, lines?: Lines): Omit<Document, "lineOf"> {
  const repeatedKeys = new Map<YamlNode, Document["repeatedKeys"][number]>();

  function valueOf(node: YamlNode): unknown {
    if (budget-- < 0) throw new YamlError(root.line, "Excessive alias count. Write out what the aliases stand for.");
    if (node.kind === "scalar") return jsonOf(scalarOf(node, dialect), node.line);
    return node.kind === "list" ? listOf(node.items) : mapOf(node.pairs);
  }

  function listOf(items: YamlNode[]): unknown[] {
    const list = items.map(valueOf);
    lines?.set(list, new Map(items.map(({ line }, index) => [String(index), line])));
    return list;
  }

  function mapOf(pairs: Pair[]): Fields {
    const map: Fields = {};
    const keyLines = lines?.set(map, new Map()).get(map);
    let onlyMerged: Set<string> | undefined;
    for (const [node, content] of pairs) {
      const value = valueOf(content);
      if (isMergeKey(node)) {
        for (const [key, field] of merged(value, node.line)) {
          if (!Object.hasOwn(map, key)) (onlyMerged ??= new Set()).add(key);
          else if (!dialect.mergeOverrides) continue;
          setField(map, key, field);
          keyLines?.set(key, node.line);
        }
      } else {
        const key = keyOf(node, dialect);
        if (Object.hasOwn(map, key) && !onlyMerged?.delete(key)) repeatedKeys.set(node, { key, line: node.line });
        setField(map, key, value);
        keyLines?.set(key, node.line);
      }
    }
    return map;
  }

  return { value: valueOf(root), repeatedKeys: [...repeatedKeys.values()] };
}

function scalarOf({ text, isPlain, tag, line }: ScalarNode, dialect: Dialect): Scalar {
  if (!tag) return isPlain ? dialect.plainScalar(text) : text;
  try {
    return taggedScalar(tag, text);
  } catch (error) {
    throw new YamlError(line, messageOf(error));
  }
}

function jsonOf(scalar: Scalar, line: number): unknown {
  if (typeof scalar === "bigint") return Number(scalar);
  if (typeof scalar !== "number") return scalar;
  if (!Number.isFinite(scalar)) throw new YamlError(line, `JSON has no ${keyText(scalar)}. Put it in quotes.`);
  return scalar || 0;
}

function keyOf(node: YamlNode, dialect: Dialect): string {
  const key = node.kind === "scalar" ? scalarOf(node, dialect) : null;
  if (key !== null) return keyText(key);
  const remedy = "Put it in quotes, or render the file first if it is a template.";
  throw new YamlError(node.line, `A key cannot be null, a list or a map. ${remedy}`);
}

function isMergeKey(node: YamlNode): boolean {
  return node.kind === "scalar" && node.text === "<<" && (node.tag ? node.tag === "!!merge" : node.isPlain);
}

/** Within one merge's list, the first map wins. */
function merged(value: unknown, line: number): Map<string, unknown> {
  const maps: unknown[] = Array.isArray(value) ? value.toReversed() : [value];
  if (!maps.every(isFields)) throw new YamlError(line, "Only maps can be merged. Give << a map, or a list of maps.");
  return new Map(maps.flatMap((map) => Object.entries(map)));
}

/** Assignment would take `__proto__` for the prototype. */
function setField(map: Fields, key: string, value: unknown): void {
  if (key !== "__proto__") map[key] = value;
  else Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
}
