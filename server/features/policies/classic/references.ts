// `$(./../name)` stands for another field of the same document, so it is replaced once, when the policy is read.
import { posix } from "node:path";
import { fail, quoted } from "../../../cel/errors.ts";
import type { Path } from "../../../manifests/yaml.ts";

const REFERENCE = /(\\?)\$\((.[^ ]{0,1000})\)/g;
const MOST_CHARACTERS = 1024 * 1024;

export const withoutAnchor = (key: string) => key.replace(/^[+<=X^]?\((.+)\)$/s, "$1");

/** The text that stands at `path` in the document, with its references replaced. */
export function withReferences(text: string, document: unknown, path: Path): string {
  if (!text.includes("$(")) return text;
  let length = 0;
  return text.replace(REFERENCE, (reference, escape: string, inside: string) => {
    if (escape) return reference.slice(1);
    const [, operator = "", target = ""] = /^([<>]=?|!)?(.*)$/s.exec(inside) ?? [];
    const from = `/${path.map((key) => withoutAnchor(String(key)).replaceAll("/", "\\")).join("/")}`;
    const value = posix.resolve(from, target).split("/").slice(1).reduce(childOf, document);
    if (typeof value === "number" && operator) return operator + (Number.isInteger(value) ? value : value.toFixed(6));
    if (typeof value !== "string")
      fail(`${quoted(reference)} leads to no string. To mean that text itself, write \\$(`);
    if ((length += value.length) > MOST_CHARACTERS) fail("its references stand for too much text");
    return operator + value;
  });
}

function childOf(parent: unknown, name: string): unknown {
  if (typeof parent !== "object" || parent === null) return undefined;
  if (Object.hasOwn(parent, name)) return Reflect.get(parent, name);
  return Object.entries(parent).find(([key]) => withoutAnchor(key).replaceAll("/", "\\") === name)?.[1];
}
