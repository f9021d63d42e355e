// Turns a query's tree into closures.
import { fail } from "../../../../cel/errors.ts";
import { fieldOf, isFields } from "../../../../support/json.ts";
import { Scope } from "../scope.ts";
import { compileCall, type FunctionTable } from "./calls.ts";
import { isRecoverable } from "./errors.ts";
import { ARITHMETIC, COMPARISONS, flatten, project, slice } from "./operations.ts";
import type { Run, Step } from "./step.ts";
import { type Node, PLACEHOLDER } from "./syntax.ts";
import { CHARACTER_COST, isTruthy, sortedKeysOf } from "./values.ts";

export interface Dialect {
  functions(): FunctionTable;
  /** JMESPath Community, which assertion trees use. It adds variables and arithmetic, and a missing key is null. */
  isCommunity: boolean;
}

const MOST_NESTED = 200;

export class Compiler {
  /** The variables that the query names. */
  readonly roots = new Set<string>();
  readonly #dialect: Dialect;
  #size = 0;
  #depth = 0;

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  /** A step that pays for its own nodes each time that it runs. With `atRoot`, its value may be a `Scope`. */
  charged(node: Node, atRoot = false): Step {
    const before = this.#size;
    const step = this.#compile(node, atRoot);
    const size = this.#size - before;
    return (value, run) => {
      run.meter.charge(size);
      return step(value, run);
    };
  }

  #compile(node: Node, atRoot: boolean): Step {
    this.#size++;
    if (++this.#depth > MOST_NESTED) fail(`the query is nested more than ${MOST_NESTED} deep`);
    const step = this.#path(node, atRoot) ?? this.#projection(node, atRoot) ?? this.#operator(node, atRoot);
    this.#depth--;
    return step;
  }

  /** Only a path passes a missing key on. Everything else takes it for null. */
  #orNull(node: Node, atRoot: boolean): Step {
    const step = this.#compile(node, atRoot);
    return (value, run) => step(value, run) ?? null;
  }

  #path(node: Node, atRoot: boolean): Step | undefined {
    switch (node.type) {
      case "Identity":
      case "Current":
        return atRoot ? (value) => (value instanceof Scope ? value.loaded() : value) : (value) => value;
      case "Field": {
        const { name } = node;
        const filled = filler(name);
        if (atRoot && !filled) this.roots.add(name);
        return (value, run) => {
          if (!isFields(value)) return null;
          const key = filled ? filled(run) : name;
          const found = atRoot && value instanceof Scope ? value.get(key) : fieldOf(value, key);
          if (found === undefined) run.unknownKey = key;
          return found;
        };
      }
      case "Index":
        return (value) => (Array.isArray(value) ? (value.at(node.value) ?? null) : null);
      case "Subexpression":
      case "IndexExpression": {
        const [left, right] = [this.#compile(node.left, atRoot), this.#compile(node.right, false)];
        const stopsAtNull = this.#dialect.isCommunity;
        return (value, run) => {
          const parent = left(value, run);
          return parent === undefined || (stopsAtNull && parent === null) ? parent : right(parent, run);
        };
      }
      case "Pipe": {
        const [left, right] = [this.#orNull(node.left, atRoot), this.#orNull(node.right, false)];
        return (value, run) => right(left(value, run), run);
      }
    }
    return undefined;
  }

  #projection(node: Node, atRoot: boolean): Step | undefined {
    switch (node.type) {
      case "Projection": {
        const [left, right] = [this.#compile(node.left, atRoot), this.charged(node.right)];
        const isOfSlice = node.left.type === "IndexExpression" && node.left.right.type === "Slice";
        return (value, run) => {
          const items = left(value, run);
          if (Array.isArray(items)) return project(items, right, run);
          return isOfSlice && typeof items === "string" ? right(items, run) : null;
        };
      }
      case "FilterProjection": {
        const left = forgiving(this.#compile(node.left, atRoot));
        const [condition, right] = [this.charged(node.condition), this.charged(node.right)];
        const filtered: Step = (item, run) => (isTruthy(condition(item, run), run.meter) ? right(item, run) : null);
        return (value, run) => {
          const items = left(value, run);
          return Array.isArray(items) ? project(items, filtered, run) : null;
        };
      }
      case "ValueProjection": {
        const [left, right] = [forgiving(this.#compile(node.left, atRoot)), this.charged(node.right)];
        return (value, run) => {
          const fields = left(value, run);
          if (!isFields(fields)) return null;
          const values = sortedKeysOf(fields, run.meter).map((key) => fields[key]);
          return project(values, right, run);
        };
      }
      case "Flatten": {
        const child = forgiving(this.#compile(node.child, atRoot));
        return (value, run) => {
          const items = child(value, run);
          return Array.isArray(items) ? flatten(items, run.meter) : null;
        };
      }
      case "Slice":
        return (value, { meter }) => {
          const isText = this.#dialect.isCommunity && typeof value === "string";
          if (!isText && !Array.isArray(value)) return null;
          meter.charge(value.length);
          return Array.isArray(value) ? slice(value, node) : slice(Array.from(value), node).join("");
        };
    }
    return undefined;
  }

  #operator(node: Node, atRoot: boolean): Step {
    const operand = (child: Node) => this.#orNull(child, atRoot);
    const { isCommunity } = this.#dialect;
    switch (node.type) {
      case "Literal": {
        const filled = typeof node.value === "string" && filler(node.value);
        return filled ? (_, run) => filled(run) : () => node.value;
      }
      case "MultiSelectList": {
        const items = node.children.map(operand);
        return (value, run) => (value === null && !isCommunity ? null : items.map((item) => item(value, run)));
      }
      case "MultiSelectHash": {
        const pairs = node.children.map(({ name, value }) => [filler(name) ?? (() => name), operand(value)] as const);
        return (value, run) =>
          value === null && !isCommunity
            ? null
            : Object.fromEntries(pairs.map(([key, item]) => [key(run), item(value, run)]));
      }
      case "OrExpression":
      case "AndExpression": {
        const isOr = node.type === "OrExpression";
        const [left, right] = [operand(node.left), isOr ? operand(node.right) : this.#compile(node.right, atRoot)];
        return (value, run) => {
          const first = left(value, run);
          return isTruthy(first, run.meter) === isOr ? first : right(value, run);
        };
      }
      case "NotExpression": {
        const child = operand(node.child);
        return (value, run) => !isTruthy(child(value, run), run.meter);
      }
      case "Comparator": {
        const [left, right, compare] = [operand(node.left), operand(node.right), COMPARISONS[node.name]];
        return (value, run) => compare(left(value, run), right(value, run), run.meter);
      }
      case "Function": {
        const args = node.children.map((child) =>
          child.type === "ExpressionReference"
            ? { step: this.charged(child.child), isExpression: true }
            : { step: this.#compile(child, atRoot), isExpression: false },
        );
        return compileCall(node.name, args, this.#dialect.functions());
      }
    }
    const added = isCommunity && communityStep(node, operand);
    return added || fail(`this JMESPath has no ${LACKING[node.type] ?? "such expression"}`);
  }
}

const LACKING: Record<string, string> = {
  Arithmetic: 'arithmetic. Call add() or its like, and put a name that has a dash or a slash in "double quotes"',
  Variable: "$variables",
  Root: "$",
  Binding: "=. Compare with ==",
  Ternary: "?:. Write `a && b || c`",
};

function communityStep(node: Node, operand: (child: Node) => Step): Step | undefined {
  switch (node.type) {
    // Kyverno gives an assertion no root.
    case "Root":
      return () => null;
    case "Variable":
      return (_, { bindings }) => {
        const bound = bindings?.get(node.name);
        return bound === undefined ? fail(`there is no variable $${node.name}`) : bound;
      };
    case "LetExpression": {
      const steps = node.bindings.map(({ variable, reference }) => [variable, operand(reference)] as const);
      const body = operand(node.expression);
      return (value, run) => {
        const added = Object.fromEntries(steps.map(([name, step]) => [name, step(value, run)]));
        return body(value, { ...run, bindings: new Scope(added, run.meter, run.bindings) });
      };
    }
    case "Unary":
    case "Arithmetic": {
      const left = node.type === "Unary" ? () => 0 : operand(node.left);
      const right = operand(node.type === "Unary" ? node.operand : node.right);
      return (value, run) => {
        const [a, b] = [left(value, run), right(value, run)];
        return typeof a === "number" && typeof b === "number" ? ARITHMETIC[node.operator]?.(a, b) : null;
      };
    }
  }
  return undefined;
}

/** Go takes a failure on the left of `[]`, `[?…]` or `.*` for null. */
function forgiving(step: Step): Step {
  return (value, run) => {
    try {
      return step(value, run);
    } catch (error) {
      if (isRecoverable(error)) return null;
      throw error;
    }
  };
}

/** Fills the placeholders in a name or a string, if it has any. */
function filler(text: string): ((run: Run) => string) | undefined {
  const parts = text.split(PLACEHOLDER);
  if (parts.length === 1) return undefined;
  return ({ inserts, meter }) => {
    const pieces = parts.map((part, index) => (index % 2 === 0 ? part : (inserts[Number(part)] ?? "")));
    for (const piece of pieces) meter.charge(piece.length * CHARACTER_COST);
    return pieces.join("");
  };
}
