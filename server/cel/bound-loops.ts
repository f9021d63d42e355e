// The API server refuses a write on which a condition costs too much, and a write can hold a million items.
import { CelError } from "./errors.ts";
import { parse } from "./syntax/parser.ts";
import { childrenOf, type Node, type NodeOf } from "./syntax/tree.ts";

const MOST_ITEMS = 256;

/** Of loops inside each other: 64 items in each of two, or 16 in each of three. */
const MOST_TURNS = 4096;

/** The same test, except that it gives up on a list or map that is too long to walk. It is true only where the given one is. */
export function withBoundedLoops(source: string): string {
  const tree = treeOf(source);
  if (!tree || depthOf(tree) === 0) return source;
  const most = Math.min(MOST_ITEMS, Math.round(MOST_TURNS ** (1 / depthOf(tree))));
  const textOf = ({ start, end }: Node) => `(${source.slice(start, end)})`;

  /** `ifLong` is the value of this part that keeps the whole from being true. */
  function bounded(node: Node, ifLong: boolean): string {
    if (depthOf(node) === 0) return textOf(node);
    if (node.kind === "logic") return `(${node.terms.map((term) => bounded(term, ifLong)).join(` ${node.operator} `)})`;
    if (node.kind === "call" && node.name === "!_" && node.args[0]) return `(!${bounded(node.args[0], !ifLong)})`;

    const tests = rangesIn(node).map((range) => `size${textOf(range)} ${ifLong ? ">" : "<="} ${most}`);
    return `(${[...tests, withBoundedParts(node, ifLong)].join(ifLong ? " || " : " && ")})`;
  }

  function withBoundedParts(node: Node, ifLong: boolean): string {
    if (node.kind === "conditional") {
      return `(${textOf(node.condition)} ? ${bounded(node.ifTrue, ifLong)} : ${bounded(node.ifFalse, ifLong)})`;
    }
    if (!isLoop(node) || (node.name !== "all" && node.name !== "exists")) return textOf(node);
    return `${textOf(node.range)}.${node.name}(${node.variables.join(", ")}, ${bounded(node.body, ifLong)})`;
  }

  return bounded(tree, false);
}

/** A mistake in the syntax is reported where the rule is loaded. */
function treeOf(source: string): Node | undefined {
  try {
    return parse(source);
  } catch (error) {
    if (error instanceof CelError) return undefined;
    throw error;
  }
}

const isLoop = (node: Node): node is NodeOf<"macro"> =>
  node.kind === "macro" && !["optMap", "optFlatMap", "cel.bind"].includes(node.name);

function depthOf(node: Node): number {
  const deepest = (nodes: Node[]) => nodes.reduce((most, one) => Math.max(most, depthOf(one)), 0);
  if (!isLoop(node)) return deepest(childrenOf(node));
  return Math.max(depthOf(node.range), 1 + deepest(childrenOf(node).slice(1)));
}

/** What the node's loops walk, innermost first. It leaves out those that may never be reached, which could fail if read. */
function rangesIn(node: Node): Node[] {
  if (node.kind === "logic") return [];
  const children = childrenOf(node);
  const isLazy = node.kind === "macro" || node.kind === "conditional" || (node.kind === "call" && LAZY.has(node.name));
  const ranges = (isLazy ? children.slice(0, 1) : children).flatMap(rangesIn);
  return isLoop(node) ? [...ranges, node.range] : ranges;
}

const LAZY = new Set(["or", "orValue"]);
