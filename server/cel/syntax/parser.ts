import { fail } from "../errors.ts";
import { double, int, MAX_INT, MAX_UINT, MIN_INT, Uint } from "../values/numbers.ts";
import type { Value } from "../values/value.ts";
import type { Token } from "./lexer.ts";
import { expandMacro } from "./macros.ts";
import { Tokens } from "./tokens.ts";
import { childrenOf, dottedName, type Item, type Node, type Shape } from "./tree.ts";

/** The API server's own limits. */
export const MAX_LENGTH = 100_000;
export const MAX_NESTING = 250;

/** From the loosest to the tightest. */
const BINARY = [
  ["<", "<=", ">", ">=", "==", "!=", "in"],
  ["+", "-"],
  ["*", "/", "%"],
];
const CONSTANTS = new Map([
  ["true", true],
  ["false", false],
  ["null", null],
]);
const RESERVED =
  /^(as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;
const TOO_DEEP = `the expression is nested more than ${MAX_NESTING} deep`;

export function parse(source: string): Node {
  if (source.length > MAX_LENGTH) fail(`the expression has more than ${MAX_LENGTH} characters`, MAX_LENGTH);
  const tokens = new Tokens(source);
  const tree = new Parser(tokens).expression();
  if (tokens.peek().kind !== "end") tokens.unexpected("an operator");
  return tree;
}

class Parser {
  readonly #tokens: Tokens;
  readonly #heights = new Map<Node, number>();
  #nesting = 0;

  constructor(tokens: Tokens) {
    this.#tokens = tokens;
  }

  expression(): Node {
    const { start } = this.#tokens.peek();
    if (this.#nesting++ > MAX_NESTING) fail(TOO_DEEP, start);
    let node = this.#logic("||");
    const at = this.#tokens.peek().start;
    if (this.#tokens.accept("?")) {
      const ifTrue = this.#logic("||");
      this.#tokens.expect(":");
      node = this.#node({ kind: "conditional", condition: node, ifTrue, ifFalse: this.expression() }, start, at);
    }
    this.#nesting--;
    return node;
  }

  #logic(operator: "&&" | "||"): Node {
    const { start } = this.#tokens.peek();
    const term = () => (operator === "||" ? this.#logic("&&") : this.#binary(0));
    const first = term();
    const terms = [first];
    while (this.#tokens.accept(operator)) terms.push(term());
    return terms.length > 1 ? this.#node({ kind: "logic", operator, terms }, start) : first;
  }

  #binary(level: number): Node {
    const operators = BINARY[level];
    if (!operators) return this.#unary();
    const { start } = this.#tokens.peek();
    let node = this.#binary(level + 1);
    while (operators.includes(this.#tokens.peek().text)) {
      const { text, start: at } = this.#tokens.take();
      node = this.#node({ kind: "call", name: `_${text}_`, args: [node, this.#binary(level + 1)] }, start, at);
    }
    return node;
  }

  #unary(): Node {
    const { text, start } = this.#tokens.peek();
    if ((text !== "!" && text !== "-") || this.#isNegativeNumber()) return this.#member();
    let count = 0;
    while (this.#tokens.accept(text)) count++;
    const operand = this.#member();
    return count % 2 === 0 ? operand : this.#node({ kind: "call", name: `${text}_`, args: [operand] }, start);
  }

  #member(): Node {
    const tokens = this.#tokens;
    const { start } = tokens.peek();
    for (let node = this.#primary(); ;) {
      const at = tokens.peek().start;
      const type = tokens.peek().text === "{" && dottedName(node);
      if (tokens.accept(".")) {
        node = this.#selection(node, start);
      } else if (tokens.accept("[")) {
        const [isOptional, index] = [tokens.accept("?"), this.expression()];
        tokens.expect("]");
        node = this.#node({ kind: "index", operand: node, index, isOptional }, start, at);
      } else if (type && tokens.accept("{")) {
        const fields = tokens.listUntil("}", () => this.#entry(() => ({ name: this.#fieldName() })));
        node = this.#node({ kind: "struct", type, fields }, start);
      } else return node;
    }
  }

  #selection(operand: Node, start: number): Node {
    const isOptional = this.#tokens.accept("?");
    const at = this.#tokens.peek().start;
    const field = this.#fieldName();
    if (!isOptional && this.#tokens.accept("(")) return this.#call(field, operand, start, at);
    return this.#node({ kind: "select", operand, field, isOptional }, start, at);
  }

  #primary(): Node {
    const tokens = this.#tokens;
    const { kind, text, start, value = CONSTANTS.get(text) } = tokens.peek();
    if (value !== undefined) return this.#node({ kind: "literal", value }, tokens.take().start);
    if (kind === "int" || kind === "uint" || kind === "double" || this.#isNegativeNumber()) {
      const sign = tokens.accept("-") ? -1 : 1;
      return this.#node({ kind: "literal", value: numberOf(tokens.take(), sign) }, start);
    }
    if (tokens.accept("(")) {
      const inner = this.expression();
      tokens.expect(")");
      return inner;
    }
    if (tokens.accept("[")) {
      const items = tokens.listUntil("]", () => ({ isOptional: tokens.accept("?"), value: this.expression() }));
      return this.#node({ kind: "list", items }, start);
    }
    if (tokens.accept("{")) {
      const entries = tokens.listUntil("}", () => this.#entry(() => ({ key: this.expression() })));
      return this.#node({ kind: "map", entries }, start);
    }
    tokens.accept(".");
    if (!isName(tokens.peek())) tokens.unexpected("a value");
    const name = tokens.take().text;
    if (RESERVED.test(name)) fail(`"${name}" is a reserved word`, start);
    return tokens.accept("(") ? this.#call(name, undefined, start, start) : this.#node({ kind: "name", name }, start);
  }

  #call(name: string, target: Node | undefined, start: number, at: number): Node {
    const args = this.#tokens.listUntil(")", () => this.expression());
    return this.#node(expandMacro(name, target, args) ?? { kind: "call", name, target, args }, start, at);
  }

  #entry<Key>(readKey: () => Key): Item & Key {
    const isOptional = this.#tokens.accept("?");
    const key = readKey();
    this.#tokens.expect(":");
    return { ...key, isOptional, value: this.expression() };
  }

  #fieldName(): string {
    const token = this.#tokens.peek();
    if (token.kind === "quotedName") return this.#tokens.take().text.slice(1, -1);
    return isName(token) ? this.#tokens.take().text : this.#tokens.unexpected("the name of a field");
  }

  /** The sign belongs to the literal, or the least int could not be written. */
  #isNegativeNumber(): boolean {
    return this.#tokens.peek().text === "-" && ["int", "double"].includes(this.#tokens.peek(1).kind);
  }

  #node(shape: Shape, start: number, at = start): Node {
    const node = Object.assign(shape, { start, at, end: this.#tokens.offset });
    const height = childrenOf(node).reduce((most, child) => Math.max(most, this.#heights.get(child) ?? 0), 0) + 1;
    // A chain, such as a + b + c, grows the tree without nesting. The API server allows as much again of those.
    if (height > 2 * MAX_NESTING) fail(TOO_DEEP, at);
    this.#heights.set(node, height);
    return node;
  }
}

const isName = ({ kind, text }: Token) => kind === "word" && text !== "in" && !CONSTANTS.has(text);

function numberOf({ kind, text, start }: Token, sign: number): Value {
  const outOfRange = () => fail(`the number is too large for the type ${kind}`, start);
  if (kind === "double") return Number.isFinite(Number(text)) ? double(sign * Number(text)) : outOfRange();
  const value = BigInt(sign) * BigInt(text.replace(/u$/i, ""));
  if (kind === "uint") return value > MAX_UINT ? outOfRange() : new Uint(value);
  return value > MAX_INT || value < MIN_INT ? outOfRange() : int(value);
}
