// A policy's fields that hold `{{ }}`, compiled once. A mistake is added to `errors`, with the path of its field.
import { CelError, fail, quoted } from "../../../cel/errors.ts";
import type { Path } from "../../../manifests/yaml.ts";
import { fieldError, type FieldError } from "../field-errors.ts";
import {
  compileJoin,
  compileSearch,
  compileVariable,
  type Part,
  partsOf,
  type Resolve,
  variableOf,
} from "./interpolation.ts";
import { isRecoverable } from "./jmespath/errors.ts";
import { chargeFor, typeOf } from "./jmespath/values.ts";
import { withoutAnchor, withReferences } from "./references.ts";
import type { Scope } from "./scope.ts";

export { hasVariables, partsOf } from "./interpolation.ts";

export interface Template<T = unknown> {
  isConstant: boolean;
  /** The variables that it names. */
  roots: ReadonlySet<string>;
  /** Throws a `CelError`. The result shares parts with the policy and the request, so never change it. */
  resolve: Resolve<T>;
}

/** If `compile` fails, this adds the error to `errors` and returns a function that throws it. */
export function noting<T>(at: Path, errors: FieldError[], compile: () => T): T | (() => never) {
  try {
    return compile();
  } catch (error) {
    if (!(error instanceof CelError)) throw error;
    errors.push(fieldError(at, error.message.replace(/^./, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".")));
    return () => fail(error.message);
  }
}

/** A compiled part of a tree: what it always is, or how to find out. */
type Branch = { value: unknown } | Resolve;

const resolved = (branch: Branch, scope: Scope) => (typeof branch === "function" ? branch(scope) : branch.value);
const isFixed = (branch: Branch): branch is { value: unknown } => typeof branch !== "function";

/**
 * Any JSON. A string that is one variable and nothing else takes the type of its value. The size of that value is
 * charged too, unless the caller `chargesForValues` as it reads them.
 */
export function compileTemplate(
  document: unknown,
  at: Path,
  errors: FieldError[],
  { chargesForValues = false } = {},
): Template {
  const roots = new Set<string>();

  function compileString(text: string, path: Path): Branch {
    if (!text.includes("{{") && !text.includes("$(")) return { value: text };
    return noting([...at, ...path], errors, (): Branch => {
      const parts = partsOf(withReferences(text, document, path));
      const [only] = parts;
      if (parts.every((part) => typeof part === "string")) return { value: parts.join("") };
      const located = parts.map((part) => locate(part, path));
      if (parts.length > 1 || typeof only !== "object") return compileJoin(located, roots);
      const resolve = compileVariable(located[0] as typeof only, roots);
      if (chargesForValues) return resolve;
      return (scope) => {
        const value = resolve(scope);
        chargeFor(value, scope.meter);
        return value;
      };
    });
  }

  function compile(value: unknown, path: Path): Branch {
    if (typeof value === "string") return compileString(value, path);
    if (typeof value !== "object" || value === null) return { value };
    if (Array.isArray(value)) {
      const items = value.map((item, index) => compile(item, [...path, index]));
      if (items.every(isFixed)) return { value: items.map((item) => item.value) };
      return (scope) => {
        scope.meter.charge(items.length);
        return items.map((item) => resolved(item, scope));
      };
    }
    const members = Object.entries(value).map(([written, item]) => {
      return { written, key: compileString(written, path), item: compile(item, [...path, written]) };
    });
    const build = (read: (branch: Branch) => unknown) =>
      Object.fromEntries(members.map(({ written, key, item }) => [asKey(read(key) ?? written), read(item)]));
    if (members.every(({ key, item }) => isFixed(key) && isFixed(item))) {
      return { value: build((branch) => isFixed(branch) && branch.value) };
    }
    return (scope) => {
      scope.meter.charge(members.length * 2);
      return build((branch) => resolved(branch, scope));
    };
  }

  const whole = compile(document, []);
  return { isConstant: isFixed(whole), roots, resolve: isFixed(whole) ? () => whole.value : whole };
}

const asKey = (key: unknown) => (typeof key === "string" ? key : fail(`a key must be a string, but is ${typeOf(key)}`));

/** `{{ @ }}` is the same field of the target, if the rule has one, or else of the object. */
function locate(part: Part, path: Path): Part {
  if (typeof part === "string") return part;
  if (part.source !== "@") return { ...part, nested: part.nested.map((inner) => locate(inner, path) as typeof inner) };
  const steps = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${JSON.stringify(withoutAnchor(key))}`));
  return { source: `(target || request.object)${steps.join("")}`, nested: [] };
}

function compileJoined(
  text: string,
  at: Path,
  errors: FieldError[],
  encode?: Parameters<typeof compileJoin>[2],
): Template<string> {
  const roots = new Set<string>();
  const resolve = noting(at, errors, () => compileJoin(partsOf(text), roots, encode));
  return { isConstant: !text.includes("{{"), roots, resolve };
}

/** Always a string. A value of another type is written as JSON. */
export const compileText = (text: string, at: Path, errors: FieldError[]) => compileJoined(text, at, errors);

/** A message never changes a verdict, so one that cannot be filled in is shown as it was written. */
export function compileMessage(text: string, at: Path, errors: FieldError[]): Template<string> {
  const template = compileText(text, at, errors);
  const resolve = (scope: Scope) => {
    try {
      return template.resolve(scope);
    } catch (error) {
      if (isRecoverable(error)) return text;
      throw error;
    }
  };
  return { ...template, resolve };
}

/** A path of the API, with its query. A value stays within its own segment or parameter. */
export function compileApiPath(text: string, at: Path, errors: FieldError[]): Template<string> {
  return compileJoined(text, at, errors, (value, before) => {
    const leaves = !before.includes("?") && (value.includes("/") || /^\.\.?$/.test(value));
    if (leaves || /\p{Cs}/u.test(value)) fail(`${quoted(value)} cannot be a part of an API path`);
    return encodeURIComponent(value);
  });
}

/** A field that is JMESPath with no braces around it, such as `jmesPath` or `list`. It may have variables in it. */
export function compileExpression(
  text: string,
  at: Path,
  errors: FieldError[],
): Template & { search(data: unknown, scope: Scope): unknown } {
  const roots = new Set<string>();
  const search = noting(at, errors, () => compileSearch(variableOf(partsOf(text.trim())), roots));
  return { isConstant: false, roots, search, resolve: (scope) => search(scope, scope) };
}
