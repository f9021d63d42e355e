// Assertion trees. A key picks a part of the value, and what stands under the key is asserted of that part:
//
//   ~.(spec.containers):                    # `~.` is each item, and `( )` is JMESPath
//     (ends_with(image, ':latest')): false
import { fail } from "../../../../cel/errors.ts";
import type { Meter } from "../../../../cel/values/value.ts";
import type { Path } from "../../../../manifests/yaml.ts";
import { fieldOf, isFields, type Fields } from "../../../../support/json.ts";
import { truncate } from "../../../../support/text.ts";
import type { FieldError } from "../../field-errors.ts";
import { COMMUNITY } from "../jmespath/community.ts";
import { compileQuery } from "../jmespath/query.ts";
import { areEqual, jsonOf, sortedKeysOf, typeOf } from "../jmespath/values.ts";
import type { Scope } from "../scope.ts";
import { noting } from "../variables.ts";

/** Gives a sentence for each way in which the value falls short. `$name` is read from the scope. Throws a `CelError`. */
export type Assertion = (value: unknown, scope: Scope) => string[];

type Check = (value: unknown, scope: Scope, path: string) => string[];

export function compileAssertion(tree: unknown, at: Path, errors: FieldError[]): Assertion {
  const check = compile(tree, at, errors);
  return (value, scope) => check(value, scope, "");
}

const shown = (value: unknown, { meter }: Scope) => truncate(jsonOf(value, meter), 200);
const invalid = (value: unknown, scope: Scope, path: string, why: string) => [
  `${path}: Invalid value: ${shown(value, scope)}: ${why}`,
];

function compile(tree: unknown, at: Path, errors: FieldError[]): Check {
  if (Array.isArray(tree)) return compileList(tree.map((item, index) => compile(item, [...at, index], errors)));
  if (isFields(tree)) return compileMap(tree, at, errors);
  const { query } = typeof tree === "string" ? syntaxOf(tree) : {};
  const expectation = query === undefined ? () => tree : searchFor(query, at, errors);
  return (value, scope, path) => {
    const expected = expectation(value, scope);
    return fits(expected, value, scope.meter, path)
      ? []
      : invalid(value, scope, path, `Expected value: ${shown(expected, scope)}`);
  };
}

function compileList(items: Check[]): Check {
  return (value, scope, path) => {
    if (value === null) return invalid(value, scope, path, "value is null");
    if (!Array.isArray(value)) fail(`${path} is ${typeOf(value)}, but the assertion is a list`);
    if (value.length !== items.length) return invalid(value, scope, path, `Expected a list of ${items.length}`);
    return items.flatMap((check, index) => check(value[index], scope, `${path}[${index}]`));
  };
}

function compileMap(tree: Fields, at: Path, errors: FieldError[]): Check {
  const members = Object.entries(tree).map(([key, inner]) => {
    const { name, query, ...syntax } = syntaxOf(key);
    const pick = query === undefined ? fieldPicker(name) : searchFor(query, [...at, key], errors);
    return { key, pick, check: compile(inner, [...at, key], errors), ...syntax };
  });
  // The API server does not keep the order of keys, so those that bind a name go first.
  members.sort((a, b) => Number(!a.binding) - Number(!b.binding));
  return (value, scope, parent) => {
    if (members.length === 0 && value === null) return invalid(value, scope, parent, "must not be null");
    return members.flatMap(({ key, pick, check, binding, isLoop, indexName }) => {
      scope.meter.charge(2 + key.length / 20);
      const path = parent ? `${parent}.${key}` : key;
      const part = pick(value, scope);
      if (part === undefined) return [`${path}: Required value: field not found in the input object`];
      if (binding) scope = scope.withValues({ [binding]: part });
      if (!isLoop) return check(part, scope, path);
      return entriesOf(part, scope.meter, path).flatMap(([index, item]) =>
        check(item, indexName ? scope.withValues({ [indexName]: index }) : scope, `${path}[${index}]`),
      );
    });
  };
}

function entriesOf(value: unknown, meter: Meter, path: string): [string | number, unknown][] {
  if (isFields(value)) return sortedKeysOf(value, meter).map((key) => [key, value[key]]);
  if (!Array.isArray(value)) fail(`${path} is ${typeOf(value)}, which has no items`);
  meter.charge(value.length);
  return [...value.entries()];
}

const fieldPicker = (name: string) => (value: unknown) => {
  if (value === null) return undefined;
  return isFields(value) ? fieldOf(value, name) : fail(`${typeOf(value)} has no field ${JSON.stringify(name)}`);
};

function searchFor(text: string, at: Path, errors: FieldError[]): (value: unknown, scope: Scope) => unknown {
  return noting(at, errors, () => {
    const query = compileQuery(text, COMMUNITY);
    return (value: unknown, scope: Scope) => query.search(value, scope.meter, { bindings: scope });
  });
}

/** `~index.(query)->binding`, of which each part is optional. Text between backslashes is a plain name. */
function syntaxOf(text: string) {
  const [loop = "", indexName] = /^~(\w*)\./.exec(text) ?? [];
  const [arrow = "", binding] = /->\s*(\w+)$/.exec(text) ?? [];
  const name = text.slice(loop.length, text.length - arrow.length);
  const [, query] = /^\((?:\w+:)?(.+)\)$/s.exec(name) ?? [];
  return { isLoop: loop !== "", indexName, binding, query, name: name.replace(/^\\(.+)\\$/s, "$1") };
}

/** A map fits if each of its own fields does. To compare values of two types is an error. */
function fits(expected: unknown, value: unknown, meter: Meter, path: string): boolean {
  meter.charge(1);
  if (expected === null) return value === null;
  if (value === null && typeof expected !== "object") return false;
  if (typeOf(expected) !== typeOf(value)) fail(`${path} is ${typeOf(value)}, but is compared with ${typeOf(expected)}`);
  if (typeof expected !== "object") return areEqual(expected, value, meter);
  if (Array.isArray(expected) && expected.length !== (value as unknown[]).length) return false;
  return Object.entries(expected).every(([key, part]) => {
    const other = fieldOf(value as Fields, key);
    return other !== undefined && fits(part, other, meter, path);
  });
}
