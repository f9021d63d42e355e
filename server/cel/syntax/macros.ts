// Calls that are syntax: their first arguments name variables, and the rest are evaluated for each item.
import { fail } from "../errors.ts";
import { dottedName, type MacroName, type Node, type Shape } from "./tree.ts";

/** By name and number of arguments: the macro, and how many of those are variables. */
const MACROS = new Map<string, [MacroName, number]>([
  ["all/2", ["all", 1]],
  ["all/3", ["all", 2]],
  ["exists/2", ["exists", 1]],
  ["exists/3", ["exists", 2]],
  ["exists_one/2", ["existsOne", 1]],
  ["exists_one/3", ["existsOne", 2]],
  ["existsOne/3", ["existsOne", 2]],
  ["filter/2", ["filter", 1]],
  ["map/2", ["map", 1]],
  ["map/3", ["map", 1]],
  ["sortBy/2", ["sortBy", 1]],
  ["transformList/3", ["transformList", 2]],
  ["transformList/4", ["transformList", 2]],
  ["transformMap/3", ["transformMap", 2]],
  ["transformMap/4", ["transformMap", 2]],
  ["transformMapEntry/3", ["transformMapEntry", 2]],
  ["transformMapEntry/4", ["transformMapEntry", 2]],
  ["optMap/2", ["optMap", 1]],
  ["optFlatMap/2", ["optFlatMap", 1]],
]);

export const MACRO_NAMES = [...new Set(["has", ...[...MACROS.keys()].map((key) => key.replace(/\/\d$/, ""))])];

export function expandMacro(called: string, target: Node | undefined, args: Node[]): Shape | undefined {
  const [first, second] = args;
  const body = args.at(-1);
  if (!first || !body) return undefined;
  if (!target) return called === "has" && !second ? presenceTest(first) : undefined;
  if (called === "bind" && dottedName(target) === "cel" && second && args.length === 3) {
    return { kind: "macro", name: "cel.bind", variables: [variableOf(first)], range: second, body };
  }

  const [name, count] = MACROS.get(`${called}/${args.length}`) ?? [];
  if (!name) return undefined;
  const variables = args.slice(0, count).map(variableOf);
  if (variables[0] === variables[1]) fail("the two variables need different names", first.at);
  const filter = args.length - variables.length === 2 ? args.at(-2) : undefined;
  return { kind: "macro", name, range: target, variables, filter, body };
}

function presenceTest(node: Node): Shape {
  if (node.kind === "select" && !node.isOptional) return { kind: "has", operand: node.operand, field: node.field };
  return fail('has() takes a field, as in has(a.b). For a key, write "b" in a', node.at);
}

const variableOf = (node: Node) =>
  node.kind === "name" ? node.name : fail("expected the name of a variable", node.at);
