// Turns a tree into closures, once, so that an evaluation looks nothing up by name but its variables.
import { fieldOf } from "../../support/json.ts";
import type { Declarations } from "../check/declarations.ts";
import { fail } from "../errors.ts";
import type { Overload } from "../library.ts";
import type { Item, Node, NodeOf } from "../syntax/tree.ts";
import { type Entry, mapOf } from "../values/maps.ts";
import { mismatch, Optional, Struct, TypeValue, type Fields, type Value } from "../values/value.ts";
import { chainStep, find, read, type Selection } from "./access.ts";
import { callStep } from "./calls.ts";
import { Evaluation } from "./evaluation.ts";
import { macroStep } from "./macros.ts";
import { asBool, logicStep, type Step } from "./step.ts";

/** The slot of each macro variable in scope. */
type Locals = ReadonlyMap<string, number>;

/** A loop is charged for its whole body at each turn, though `&&` may skip most of it, so a node costs less than in Kubernetes. */
const NODE_COST = 0.25;

const CONVERSIONS = new Set("bool bytes double duration dyn int string timestamp type uint".split(" "));

export class Compiler {
  readonly #declarations: Declarations;
  readonly #fitting: ReadonlyMap<Node, Overload[]>;
  readonly #constants = new Set<Step>();
  #nodes = 0;
  #slots = 0;

  constructor(declarations: Declarations, fitting: ReadonlyMap<Node, Overload[]>) {
    this.#fitting = fitting;
    this.#declarations = declarations;
  }

  /** Of evaluating each node so far once. */
  get cost(): number {
    return this.#nodes * NODE_COST;
  }

  step(node: Node, locals: Locals): Step {
    const constant = constantOf(node);
    if (constant !== undefined) return this.#constant(constant);
    this.#nodes++;
    const { at } = node;
    const name = this.#declarations.globalName(node, locals);
    if (name !== undefined) return this.#global(name, at);
    switch (node.kind) {
      case "literal":
        return () => node.value;
      case "name": {
        const slot = locals.get(node.name);
        return slot === undefined ? this.#global(node.name, at) : (frame) => frame.slots[slot] as Value;
      }
      case "select":
        return this.#chain(node, locals);
      case "has": {
        const [operand, { field }] = [this.step(node.operand, locals), node];
        return (frame) => find(operand(frame), field, at) !== undefined;
      }
      case "index": {
        const [operand, index] = [this.step(node.operand, locals), this.step(node.index, locals)];
        return (frame) => {
          const container = operand(frame);
          if (container instanceof Optional && container.value === undefined) return container;
          return node.isOptional ? new Optional(find(container, index(frame), at)) : read(container, index(frame), at);
        };
      }
      case "call": {
        const call = this.#declarations.resolve(node);
        const [receiver, otherwise] = call.args;
        if (call.name === "orValue" && call.overloads.length > 0 && isOptionalChain(receiver)) {
          this.#nodes++;
          return this.#chain(receiver, locals, otherwise);
        }
        const args = call.args.map((arg) => this.step(arg, locals));
        if (call.name === "_in_" && args[0] && isSetOfScalars(call.args[1])) args[0] = hashable(args[0], at);
        const overloads = [...new Set([...(this.#fitting.get(node) ?? []), ...call.overloads])];
        const step = callStep({ ...call, overloads }, args, at);
        // As in Kubernetes, so `int("x")` is refused even where it would never be evaluated.
        const isConstant = CONVERSIONS.has(call.name) && args.every((arg) => this.#constants.has(arg));
        return isConstant
          ? this.#constant(step({ variables: {}, slots: [], evaluation: new Evaluation<never>() }))
          : step;
      }
      case "logic":
        return logicStep(
          node.operator === "||",
          node.terms.map((term) => ({ step: this.step(term, locals), at: term.at })),
        );
      case "conditional": {
        const condition = this.step(node.condition, locals);
        const [ifTrue, ifFalse] = [this.#branch(node.ifTrue, locals), this.#branch(node.ifFalse, locals)];
        return (frame) => (asBool(condition(frame), at) ? ifTrue(frame) : ifFalse(frame));
      }
      case "list": {
        const items = node.items.map((item) => this.#item(item, locals));
        return (frame) => items.map((item) => item(frame)).filter((item) => item !== undefined);
      }
      case "map": {
        const entries = this.#entries(node.entries, ({ key }) => this.step(key, locals), locals);
        return (frame) => mapOf(entries(frame));
      }
      case "struct": {
        const entries = this.#entries(node.fields, (field) => () => field.name, locals);
        return (frame) => new Struct(node.type, mapOf(entries(frame)) as Fields);
      }
      case "macro":
        return this.#macro(node, locals);
    }
  }

  /** The caller has counted the last node. */
  #chain(last: NodeOf<"select">, locals: Locals, otherwise?: Node): Step {
    const chain: Selection[] = [];
    let node: Node = last;
    while (node.kind === "select" && this.#declarations.globalName(node, locals) === undefined) {
      chain.push({ field: node.field, isOptional: node.isOptional, at: node.at });
      node = node.operand;
    }
    this.#nodes += chain.length - 1;
    return chainStep(this.step(node, locals), chain.toReversed(), otherwise && this.step(otherwise, locals));
  }

  /** In Kubernetes, `has(a.?b.c)` as a whole branch of `?:` gives the optional itself, and not whether it has a value. */
  #branch(node: Node, locals: Locals): Step {
    if (node.kind !== "has") return this.step(node, locals);
    this.#nodes++;
    const [operand, { field, at }] = [this.step(node.operand, locals), node];
    return (frame) => {
      const container = operand(frame);
      return container instanceof Optional ? read(container, field, at) : find(container, field, at) !== undefined;
    };
  }

  #constant(value: Value): Step {
    const step = () => value;
    this.#constants.add(step);
    return step;
  }

  #global(name: string, at: number): Step {
    if (this.#declarations.types.has(name) && !this.#declarations.variables.has(name)) {
      const type = new TypeValue(name);
      return () => type;
    }
    return ({ variables }) => {
      const value = fieldOf(variables as Fields, name);
      return value === undefined ? fail(`the variable "${name}" has no value here`, at) : value;
    };
  }

  #item({ value, isOptional }: Item, locals: Locals): Step<Value | undefined> {
    this.#nodes++;
    const step = this.step(value, locals);
    if (!isOptional) return step;
    return (frame) => {
      const optional = step(frame);
      return optional instanceof Optional ? optional.value : mismatch("an optional", optional, value.at);
    };
  }

  #entries<T extends Item>(items: T[], keyOf: (item: T) => Step, locals: Locals): Step<Entry[]> {
    const steps = items.map((item) => [keyOf(item), this.#item(item, locals)] as const);
    return (frame) => {
      frame.evaluation.charge(steps.length);
      const entries = steps.map(([key, value]) => [key(frame), value(frame)] as const);
      return entries.filter((entry): entry is Entry => entry[1] !== undefined);
    };
  }

  #macro({ name, variables, at, ...node }: NodeOf<"macro">, locals: Locals): Step {
    const range = this.step(node.range, locals);
    const [slot, costBefore] = [this.#slots, this.cost];
    const inner = new Map([...locals, ...variables.map((variable) => [variable, this.#slots++] as const)]);
    const [filter, body] = [node.filter && this.step(node.filter, inner), this.step(node.body, inner)];
    const cost = 1 + this.cost - costBefore;
    return macroStep({ name, range, slot, hasTwoVariables: variables.length === 2, filter, body, cost, at });
  }
}

const isOptionalChain = (node: Node | undefined): node is NodeOf<"select"> =>
  node?.kind === "select" && (node.isOptional || isOptionalChain(node.operand));

/** Kubernetes makes a hash set of such a list, in which it cannot look for bytes. */
const isSetOfScalars = (node: Node | undefined) =>
  node?.kind === "list" &&
  node.items.length > 0 &&
  node.items.every(({ value }) => value.kind === "literal" && !(value.value instanceof Uint8Array));

const hashable =
  (step: Step, at: number): Step =>
  (frame) => {
    const value = step(frame);
    return value instanceof Uint8Array ? fail("bytes cannot be looked for in this list", at) : value;
  };

/** A literal, or a list of them, which then is built once. */
function constantOf(node: Node): Value | undefined {
  if (node.kind === "literal") return node.value;
  if (node.kind !== "list") return undefined;
  const items = node.items.map(({ value, isOptional }) =>
    value.kind === "literal" && !isOptional ? value.value : undefined,
  );
  return items.every((item) => item !== undefined) ? items : undefined;
}
