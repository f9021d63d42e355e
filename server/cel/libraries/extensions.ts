import { fail } from "../errors.ts";
import type { Library } from "../library.ts";
import { math } from "./math.ts";
import { format } from "./printf.ts";

function decode(written: string): Uint8Array {
  const text = written.replace(/[\r\n]/g, "");
  const isWhole = text.endsWith("=") ? text.length % 4 === 0 : text.length % 4 !== 1;
  return isWhole && /^[A-Za-z\d+/]*={0,2}$/.test(text)
    ? Buffer.from(text, "base64")
    : fail("the text is invalid base64");
}

/** CEL's extensions that kube-apiserver lacks, and other programs offer. */
export const extensions: readonly Library[] = [
  math,
  { name: "bindings", macros: ["cel.bind"] },
  {
    name: "encoders",
    functions: {
      "base64.encode(bytes) -> string": (bytes: Uint8Array) => Buffer.from(bytes).toString("base64"),
      "base64.decode(string) -> bytes": decode,
    },
  },
  {
    name: "latest-strings",
    functions: {
      "<string>.format(list) -> string": format,
      "<string>.reverse() -> string": (text: string) => Array.from(text).toReversed().join(""),
    },
  },
];
