// A `template` is YAML with `(( CEL ))` in its values. It becomes one expression, so a value can never add YAML.
import { parseStream, type Path } from "../../../../manifests/yaml.ts";
import { isFields } from "../../../../support/json.ts";
import { fieldError, type FieldError } from "../../field-errors.ts";

/** Stands for a placeholder while the YAML is parsed. It is of Unicode's private use. */
const MARK = "\uE000";
const MARKED = new RegExp(`${MARK}(\\d+)${MARK}`);

export function templateAsCel(
  { value, interpolate }: { value: string; interpolate?: string },
  at: Path,
  errors: FieldError[],
): string {
  const refuse = (cause: string, remedy: string) => (errors.push(fieldError(at, cause, remedy)), "true");
  if (value.includes(MARK)) return refuse("It has the character U+E000.", "Write it as an escape in CEL.");
  const { text, sources } = interpolate === "cel" ? withMarks(value) : { text: value, sources: [] };
  if (text === undefined) return refuse("A (( has no )).", String.raw`Close it, or write \(( for the text.`);

  function asCel(json: unknown): string {
    if (Array.isArray(json)) return `[${json.map(asCel).join(", ")}]`;
    if (isFields(json)) {
      if (Object.keys(json).some((key) => MARKED.test(key)))
        refuse("A key has a placeholder.", "Compute the whole map.");
      return `{${Object.entries(json)
        .map(([key, field]) => `${JSON.stringify(key)}: dyn(${asCel(field)})`)
        .join(", ")}}`;
    }
    if (typeof json !== "string" || !MARKED.test(json)) return JSON.stringify(json);
    const parts = json.split(MARKED);
    const sourceAt = (index: number) => `(${sources[Number(parts[index])]}\n)`;
    if (parts.length === 3 && !parts[0] && !parts[2]) return sourceAt(1);
    return parts
      .map((part, index) => (index % 2 === 0 ? JSON.stringify(part) : `string${sourceAt(index)}`))
      .join(" + ");
  }

  const documents = parseStream(Buffer.from(text)).map(({ error, ...parsed }) =>
    error ? refuse(`Line ${error.line} is not YAML: ${error.message}`, "") : asCel("value" in parsed && parsed.value),
  );
  return `generator.ApplyEach([${documents.join(", ")}])`;
}

/** The text is undefined if a placeholder does not end. */
function withMarks(template: string): { text: string | undefined; sources: string[] } {
  const sources: string[] = [];
  let [text, rest] = ["", template];
  for (let start = rest.indexOf("(("); start >= 0; start = rest.indexOf("((")) {
    const isEscaped = rest[start - 1] === "\\";
    const end = isEscaped ? start : endOf(rest, start + 2);
    if (end === undefined) return { text: undefined, sources };
    text += isEscaped
      ? `${rest.slice(0, start - 1)}((`
      : `${rest.slice(0, start)}${MARK}${sources.push(rest.slice(start + 2, end)) - 1}${MARK}`;
    rest = rest.slice(end + 2);
  }
  return { text: text + rest, sources };
}

/** The first `))` that is in no string and closes no bracket of the expression. */
function endOf(text: string, from: number): number | undefined {
  let [depth, quote] = [0, ""];
  for (let at = from; at < text.length; at++) {
    const char = text[at] ?? "";
    if (quote && char === "\\") at++;
    else if (quote) quote = char === quote ? "" : quote;
    else if (char === '"' || char === "'") quote = char;
    else if (char === "(") depth++;
    else if (char === ")" && depth-- === 0) return text[at + 1] === ")" ? at : undefined;
  }
  return undefined;
}
