import { closest } from "fastest-levenshtein";

/** Escapes control and invisible formatting characters, so that users' text cannot act on a terminal or a header. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

export function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 3)}...` : text;
}

/** The hint that follows an unknown name: the nearest valid one. */
export function didYouMean(name: string, valid: readonly string[]): string {
  if (valid.length === 0) return "Remove it.";
  return `Did you mean "${closest(name, valid)}"?`;
}
