// YAML 1.2, for settings. Manifests go through the same reader in kubectl's dialect, which starts in stream.ts.
import { readDocuments, type Dialect, type Path } from "./document.ts";
import { standardScalar } from "./scalars.ts";
import { YamlError } from "./tree.ts";

export type { Path };

/** One document of a stream: its content, or why it has none. */
export type Parsed = { lineOf: (path: Path) => number } & (
  | { value: unknown; error?: undefined }
  | { error: { line: number; message: string } }
);

const STANDARD: Dialect = { plainScalar: standardScalar, mergeOverrides: false };

/** The documents of a YAML or JSON stream that are not empty, or else its first error. */
export function parseStream(bytes: Uint8Array): Parsed[] {
  try {
    return readDocuments(decodeText(bytes), 1, STANDARD).map(({ value, lineOf, repeatedKeys: [repeated] }) => {
      if (repeated) throw new YamlError(repeated.line, `Map keys must be unique. Remove one "${repeated.key}".`);
      return { value, lineOf };
    });
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    return [{ lineOf: () => error.line, error: { line: error.line, message: error.message } }];
  }
}

/** With plain line ends, and without the byte-order marks that joining files leaves. Every line stays where it is. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes))
    .decode(bytes)
    .replace(/\r\n?/g, "\n")
    .replace(/^\uFEFF/gm, "");
}

function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}
