import type { Value } from "../values/value.ts";

/** Offsets in the source. `at` is where an error points: the operator, or the name of a field or function. */
export interface Span {
  start: number;
  at: number;
  end: number;
}

/** Operators are calls, of `_+_`, `!_`, `_in_` and so on. */
export type Shape =
  | { kind: "literal"; value: Value }
  | { kind: "name"; name: string }
  | { kind: "select"; operand: Node; field: string; isOptional: boolean }
  | { kind: "has"; operand: Node; field: string }
  | { kind: "index"; operand: Node; index: Node; isOptional: boolean }
  | { kind: "call"; name: string; target?: Node; args: Node[] }
  | { kind: "logic"; operator: "&&" | "||"; terms: Node[] }
  | { kind: "conditional"; condition: Node; ifTrue: Node; ifFalse: Node }
  | { kind: "list"; items: Item[] }
  | { kind: "map"; entries: (Item & { key: Node })[] }
  | { kind: "struct"; type: string; fields: (Item & { name: string })[] }
  | { kind: "macro"; name: MacroName; range: Node; variables: string[]; filter?: Node; body: Node };

export type Node = Shape & Span;
export type NodeOf<Kind extends Node["kind"]> = Extract<Node, { kind: Kind }>;

/** An optional item, written `?value`, is left out if it has no value. */
export interface Item {
  value: Node;
  isOptional: boolean;
}

export type MacroName =
  | ("all" | "exists" | "existsOne" | "filter" | "map" | "sortBy")
  | ("transformList" | "transformMap" | "transformMapEntry")
  | ("optMap" | "optFlatMap" | "cel.bind");

export function childrenOf(node: Node): Node[] {
  switch (node.kind) {
    case "literal":
    case "name":
      return [];
    case "select":
    case "has":
      return [node.operand];
    case "index":
      return [node.operand, node.index];
    case "call":
      return node.target ? [node.target, ...node.args] : node.args;
    case "logic":
      return node.terms;
    case "conditional":
      return [node.condition, node.ifTrue, node.ifFalse];
    case "list":
      return node.items.map(({ value }) => value);
    case "map":
      return node.entries.flatMap(({ key, value }) => [key, value]);
    case "struct":
      return node.fields.map(({ value }) => value);
    case "macro":
      return node.filter ? [node.range, node.filter, node.body] : [node.range, node.body];
  }
}

export const literalText = (node: Node | undefined) =>
  node?.kind === "literal" && typeof node.value === "string" ? node.value : undefined;

/** `a.b.c` as that text, if the node is nothing more. */
export function dottedName(node: Node): string | undefined {
  if (node.kind === "name") return node.name;
  if (node.kind !== "select" || node.isOptional) return undefined;
  const prefix = dottedName(node.operand);
  return prefix && `${prefix}.${node.field}`;
}
