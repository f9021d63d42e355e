import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, type Document, type Tags } from "yaml";
import { messageOf } from "../support/errors.ts";

export type Path = readonly (string | number)[];

/** One document of a stream: its content, or why it has none. */
export type Parsed = { lineOf: (path: Path) => number } & (
  | { value: unknown; error?: undefined }
  | { error: { line: number; message: string } }
);

/** kubectl reads YAML 1.1's booleans and octal numbers, but not its dates or its numbers in base 60. */
export const AS_KUBECTL: Tags = [
  scalar("bool", /^(y|Y|yes|Yes|YES|on|On|ON)$/, () => true),
  scalar("bool", /^(n|N|no|No|NO|off|Off|OFF)$/, () => false),
  scalar("int", /^0[0-7]+$/, (text) => Number.parseInt(text, 8)),
];

function scalar(type: string, test: RegExp, resolve: (text: string) => unknown) {
  return { tag: `tag:yaml.org,2002:${type}`, default: true, test, resolve };
}

/** Room for an anchor on every line of a large file, and none for one that expands without end. */
const MOST_ALIASES = 10_000;

/** With no later quote to find, the parser takes every later document into a string that was left open. */
const LAST_LINE = `\n# '"`;

/** The documents of a YAML or JSON stream that are not empty. One that is broken does not hide the others. */
export function parseStream(bytes: Uint8Array, dialect: Tags = []): Parsed[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0) => Math.max(1, lineCounter.linePos(offset).line);
  const documents = parseAllDocuments(asYaml(legacyHookDecode(bytes)).replace(/\n?$/, LAST_LINE), {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: "error",
    customTags: (tags) => [...dialect, ...tags],
  });
  return documents.flatMap((document): Parsed[] => {
    const lineOf = (path: Path) => lineAt(offsetOf(document, path));
    const [error] = document.errors;
    if (error) return [{ lineOf, error: { line: lineAt(error.pos[0]), message: error.message } }];
    try {
      const value: unknown = document.toJS({ maxAliasCount: MOST_ALIASES });
      // Through JSON, so that aliases become copies and one that contains itself is an error.
      return value === null ? [] : [{ lineOf, value: JSON.parse(JSON.stringify(value)) }];
    } catch (error) {
      return [{ lineOf, error: { line: lineOf([]), message: messageOf(error).split("\n")[0] ?? "" } }];
    }
  });
}

/** Mends what joining files leaves, keeping every line where it is: byte-order marks, and JSON with no `---` between. */
function asYaml(text: string): string {
  const lines = text.replace(/\r\n?/g, "\n").replace(/^\uFEFF/gm, "");
  return lines.trimStart().startsWith("{") ? lines.replace(/(\}\s*\n)\{/g, "$1--- {") : lines;
}

/** Where the path is written, or as much of it as is. */
function offsetOf({ contents }: Document, path: Path): number | undefined {
  let node: unknown = contents;
  let offset = contents?.range?.[0];
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const start = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(start)) break;
    offset = start.range?.[0];
    node = pair ? pair.value : start;
  }
  return offset;
}
