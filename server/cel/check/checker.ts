// Finds before evaluation the names that stand for nothing and the types that cannot fit, and notes what is used.
import { fail, placed, quoted } from "../errors.ts";
import type { Overload } from "../library.ts";
import { COST_LIMIT, Evaluation } from "../run/evaluation.ts";
import type { Item, Node, NodeOf } from "../syntax/tree.ts";
import { typeOf } from "../values/value.ts";
import { checkIsDeclared, isOperator, resultOfCall, unknown } from "./calls.ts";
import type { Declarations } from "./declarations.ts";
import { macroResult, variableTypes } from "./macro-types.ts";
import {
  areAlike,
  BOOL,
  DYN,
  expectType,
  optionalOf,
  paramOf,
  printType,
  type Type,
  typeNamed,
  unify,
} from "./types.ts";

export interface Uses {
  variables: Set<string>;
  /** Each variable's fields that are read by name, as `variables.replicas`. `variables.*` stands for any other use. */
  fields: Set<string>;
  functions: Set<string>;
  /** Where a receiver's type is not known, a call counts for each library that could answer it. */
  libraries: Set<string>;
}

type Locals = ReadonlyMap<string, Type>;

const NO_FIELDS = /^(bool|int|uint|double|string|bytes|list|type|null_type|google\.protobuf\.\w+)$/;

export class Checker {
  readonly uses: Uses = { variables: new Set(), fields: new Set(), functions: new Set(), libraries: new Set() };
  /** Each call's overloads that its arguments' types allow. Only these tell what an empty list's sum is. */
  readonly fitting = new Map<Node, Overload[]>();
  readonly #declarations: Declarations;
  /** Checking a regular expression compiles it. */
  readonly #meter = new Evaluation({ costBudget: COST_LIMIT });
  #allowsMixedLiterals: boolean;

  constructor(declarations: Declarations, allowsMixedLiterals: boolean) {
    this.#declarations = declarations;
    this.#allowsMixedLiterals = allowsMixedLiterals;
  }

  /** `field` is what the node's parent selects from it. */
  typeOf(node: Node, locals: Locals, field = "*"): Type {
    const name = this.#declarations.globalName(node, locals);
    if (name !== undefined) return this.#global(name, field);
    switch (node.kind) {
      case "literal":
        return typeNamed(typeOf(node.value));
      case "name":
        return (
          locals.get(node.name) ??
          unknown("variable", node.name, [...locals.keys(), ...this.#declarations.variables.keys()], node)
        );
      case "select":
      case "has":
        return this.#select(node, locals);
      case "index":
        return this.#index(node, locals);
      case "call":
        return this.#call(node, locals);
      case "logic":
        for (const term of node.terms) this.#expect(BOOL, term, locals);
        return BOOL;
      case "conditional":
        this.#expect(BOOL, node.condition, locals);
        return this.#expect(this.typeOf(node.ifTrue, locals), node.ifFalse, locals);
      case "list":
        return typeNamed("list", this.#common(node.items, locals));
      case "map": {
        const keys = node.entries.map(({ key }) => ({ value: key, isOptional: false }));
        return typeNamed("map", this.#common(keys, locals), this.#common(node.entries, locals));
      }
      case "struct":
        return this.#struct(node, locals);
      case "macro":
        return this.#macro(node, locals);
    }
  }

  #expect(wanted: Type, node: Node, locals: Locals): Type {
    return expectType(wanted, this.typeOf(node, locals), node);
  }

  #global(name: string, field: string): Type {
    const type = this.#declarations.variables.get(name);
    if (!type) return typeNamed("type");
    this.uses.variables.add(name);
    this.uses.fields.add(`${name}.${field}`);
    return type;
  }

  #select(node: NodeOf<"select" | "has">, locals: Locals): Type {
    const [operand, isChained] = unwrapped(this.typeOf(node.operand, locals, node.field));
    if (NO_FIELDS.test(operand.name)) fail(`a value of type ${printType(operand)} has no fields`, node.at);
    const type = operand.name === "map" ? paramOf(operand, 1) : fieldOf(operand, node.field, node);
    return node.kind === "has" ? BOOL : isChained || node.isOptional ? optionalOf(type) : type;
  }

  #index(node: NodeOf<"index">, locals: Locals): Type {
    const [operand, isChained] = unwrapped(this.typeOf(node.operand, locals));
    const isList = operand.name === "list";
    if (!isList && NO_FIELDS.test(operand.name)) fail(`a value of type ${printType(operand)} has no items`, node.at);
    this.#expect(isList ? typeNamed("int") : paramOf(operand), node.index, locals);
    const type = paramOf(operand, isList ? 0 : 1);
    return isChained || node.isOptional ? optionalOf(type) : type;
  }

  #call(node: NodeOf<"call">, locals: Locals): Type {
    const call = this.#declarations.resolve(node);
    checkIsDeclared(node, call, this.#declarations);
    // Kubernetes lets literals mix types anywhere inside a call of format().
    const allowedBefore = this.#allowsMixedLiterals;
    this.#allowsMixedLiterals ||= call.name === "format";
    const types = call.args.map((arg) => this.typeOf(arg, locals));
    this.#allowsMixedLiterals = allowedBefore;

    const { type, overloads } = resultOfCall(node, call, types, this.#declarations);
    try {
      for (const { literalChecks } of this.#declarations.libraries)
        literalChecks?.[call.name]?.(call.args, this.#meter);
    } catch (error) {
      throw placed(error, node.at);
    }
    if (!isOperator(call.name)) this.uses.functions.add(call.name);
    for (const { library } of overloads) this.uses.libraries.add(library);
    this.fitting.set(node, overloads);
    return type;
  }

  #item({ value, isOptional }: Item, locals: Locals, mayBeDyn = this.#allowsMixedLiterals): Type {
    const type = this.typeOf(value, locals);
    if (!isOptional) return type;
    const isRefused = type.isSurelyDyn ? !mayBeDyn : !unify(type, optionalOf(DYN));
    return isRefused ? fail(`expected an optional, but found ${printType(type)}`, value.at) : paramOf(type);
  }

  #common(items: readonly Item[], locals: Locals): Type {
    let common: Type | undefined;
    for (const item of items) {
      const type = this.#item(item, locals);
      if (common && !this.#allowsMixedLiterals && !areAlike(common, type)) {
        fail(
          `expected ${printType(common)}, but found ${printType(type)}. To mix types, wrap each in dyn()`,
          item.value.at,
        );
      }
      common = unify(common ?? type, type) ?? DYN;
    }
    return common ?? DYN;
  }

  #struct(node: NodeOf<"struct">, locals: Locals): Type {
    const { library, type } =
      this.#declarations.struct(node.type) ?? fail(`there is no type ${quoted(node.type)}`, node.at);
    this.uses.libraries.add(library);
    for (const field of node.fields) {
      expectType(fieldOf(type, field.name, field.value), this.#item(field, locals, true), field.value);
    }
    return type;
  }

  #macro(node: NodeOf<"macro">, locals: Locals): Type {
    const library = this.#declarations.libraries.find(({ macros }) => macros?.includes(node.name));
    this.uses.libraries.add(library?.name ?? fail(`there is no function "${node.name}"`, node.at));
    this.uses.functions.add(node.name);
    const range = this.typeOf(node.range, locals);
    const types = variableTypes(node, range);
    const inner = new Map([...locals, ...node.variables.map((name, index) => [name, types[index] ?? DYN] as const)]);
    if (node.filter) this.#expect(BOOL, node.filter, inner);
    return macroResult(node, types, this.typeOf(node.body, inner));
  }
}

/** A field or an item of an optional is optional too. */
const unwrapped = (type: Type): [Type, boolean] =>
  type.name === "optional_type" ? [paramOf(type), true] : [type, false];

const fieldOf = (type: Type, name: string, node: Node) =>
  type.fields ? (type.fields.get(name) ?? unknown("field", name, [...type.fields.keys()], node)) : paramOf(type);
