// A file as its documents. Like kubectl, it cuts the text before parsing, so a broken document cannot hide the others.
import { readDocuments, type Dialect, type Document } from "./document.ts";
import { kubectlScalar } from "./scalars.ts";
import { YamlError } from "./tree.ts";
import { decodeText } from "./yaml.ts";

/** A document that has not been read yet. It is only a view of the file's text, and so is cheap to keep. */
export interface Source {
  text: string;
  firstLine: number;
}

const DOCUMENT_END = /^\.\.\.(?=\s|$)/m;
/** In JSON, outside a string, one object follows another without a comma only at the top level. */
const STRING_OR_GAP = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|(\}\s*)(?=\{\s*")/g;

export function* sourcesIn(bytes: Uint8Array): Generator<Source> {
  let firstLine = 1;
  for (const text of splitAtDashes(decodeText(bytes)).flatMap(splitJsonStream)) {
    yield { text, firstLine };
    for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) firstLine++;
  }
}

const cutAt = (starts: number[], text: string) => starts.map((start, n) => text.slice(start, starts[n + 1]));

const splitAtDashes = (text: string) =>
  cutAt([0, ...Array.from(text.matchAll(/\n---/g), ({ index }) => index + 1)], text);

function splitJsonStream(text: string): string[] {
  if (!/^\s*\{\s*"/.test(text)) return [text];
  const starts = [0];
  for (const { 1: gap, index } of text.matchAll(STRING_OR_GAP)) if (gap) starts.push(index + gap.length);
  return cutAt(starts, text);
}

const KUBECTL: Dialect = { plainScalar: kubectlScalar, mergeOverrides: true };

/** What kubectl accepts, but is probably a mistake. */
export interface Warning {
  line: number;
  message: string;
}

/** Undefined for an empty document. Throws a YamlError. */
export function readSource({ text, firstLine }: Source): (Document & { warnings: Warning[] }) | undefined {
  if (/^---[ \t]*[^\s#]/.test(text)) {
    throw new YamlError(firstLine, "kubectl allows only a comment after ---. Move the rest to the next line.");
  }
  const body = text.slice(0, DOCUMENT_END.exec(text)?.index);
  const [document] = readDocuments(body.replace(/^---/, "   "), firstLine, KUBECTL);
  const warnings = (document?.repeatedKeys ?? []).map(({ key, line }) => ({
    line,
    message: `repeats the key "${key}", and only its last value counts. Remove one.`,
  }));
  if (/^[ \t]*[^\s#]/m.test(text.slice(body.length + "...".length))) {
    const line = firstLine + body.split("\n").length - 1;
    warnings.push({ line, message: "ends the document, and kubectl ignores what follows. Write --- in place of ..." });
  }
  return document && { warnings, ...document };
}
