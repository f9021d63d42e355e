// `patchesJson6902` is YAML in a string. Kyverno writes each variable's value into that text and then parses it. Here it
// is parsed first, so that a value stays within its own scalar and an object's text cannot add an operation.
import { CelError, fail } from "../../../../cel/errors.ts";
import { readDocuments, type Dialect, type Path } from "../../../../manifests/document.ts";
import { kubectlScalar } from "../../../../manifests/scalars.ts";
import { YamlError } from "../../../../manifests/tree.ts";
import { fieldsOf, isFields } from "../../../../support/json.ts";
import { fieldError, type FieldError } from "../../field-errors.ts";
import { compileJoin, partsOf, type Part, type Resolve } from "../interpolation.ts";
import { PLACEHOLDER, placeholder } from "../jmespath/syntax.ts";
import type { Scope } from "../scope.ts";
import type { Template } from "../variables.ts";

const OPERATIONS = ["add", "remove", "replace", "move", "copy", "test"];

/** Marks an unquoted scalar that has variables. It is a Unicode noncharacter, so ordinary text never has it. */
const UNQUOTED = "\uFDEF";
const PARSE_COST = 2;

export function compileOperations(text: string, at: Path, errors: FieldError[]): Omit<Template, "isConstant"> {
  const roots = new Set<string>();
  try {
    const parts = partsOf(text);
    const outline = parse(
      parts.map((part, index) => (typeof part === "string" ? part : placeholder(index))).join(""),
      (scalar) => (PLACEHOLDER.test(scalar) ? UNQUOTED + scalar : kubectlScalar(scalar)),
    );
    checkOutline(outline);
    return { roots, resolve: compileValue(outline, parts, roots, true) };
  } catch (error) {
    if (!(error instanceof CelError)) throw error;
    errors.push(fieldError(at, `It is no JSON Patch: ${error.message.replace(/\.?$/, ".")}`));
    return { roots, resolve: () => fail(error.message) };
  }
}

function parse(text: string, plainScalar: Dialect["plainScalar"] = kubectlScalar): unknown {
  try {
    return readDocuments(text.replace(/\r\n?/g, "\n"), 1, { plainScalar, mergeOverrides: true })[0]?.value ?? null;
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    return fail(`line ${error.line}: ${error.message}`);
  }
}

const isComputed = (value: unknown): value is string => typeof value === "string" && PLACEHOLDER.test(value);

function checkOutline(outline: unknown): void {
  if (isComputed(outline)) return;
  if (!Array.isArray(outline)) fail("it is not a list. Start each operation with a dash");
  for (const [index, item] of outline.entries()) {
    if (isComputed(item)) continue;
    const { op, path } = fieldsOf(item);
    if (!isComputed(op) && !OPERATIONS.includes(op as string)) {
      fail(`the op of item ${index} is none of ${OPERATIONS.join(", ")}`);
    }
    if (!isComputed(path) && !(typeof path === "string" && /^(\/|$)/.test(path))) {
      fail(`the path of item ${index} does not start with a slash`);
    }
  }
}

function compileValue(value: unknown, parts: Part[], roots: Set<string>, isWhole = false): Resolve {
  const compile = (inner: unknown) => compileValue(inner, parts, roots);
  const charged = <T>(items: T[], { meter }: Scope) => (meter.charge(2 * items.length), items);
  if (Array.isArray(value)) {
    const items = value.map(compile);
    return (scope) => charged(items, scope).map((item) => item(scope));
  }
  if (isFields(value)) {
    const fields = Object.entries(value).map(
      ([key, field]) => [compileString(key, parts, roots), compile(field)] as const,
    );
    return (scope) => Object.fromEntries(charged(fields, scope).map(([key, field]) => [key(scope), field(scope)]));
  }
  if (!isComputed(value)) return () => value;
  const textIn = compileString(value, parts, roots);
  if (!value.startsWith(UNQUOTED)) return textIn;
  return (scope) => {
    const text = textIn(scope);
    if (!isWhole && !/^\s*[[{"']/.test(text)) return scalarOf(text.trim());
    scope.meter.charge(text.length * PARSE_COST);
    return parse(text);
  };
}

function scalarOf(text: string): unknown {
  const scalar = kubectlScalar(text);
  if (typeof scalar === "number" && !Number.isFinite(scalar)) fail(`JSON has no ${text}`);
  return typeof scalar === "bigint" ? Number(scalar) : scalar;
}

function compileString(text: string, parts: Part[], roots: Set<string>): Resolve<string> {
  const pieces = text.replace(UNQUOTED, "").split(PLACEHOLDER);
  return compileJoin(
    pieces.map((piece, index) => (index % 2 === 0 ? piece : (parts[Number(piece)] ?? ""))),
    roots,
  );
}
