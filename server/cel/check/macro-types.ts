import { fail } from "../errors.ts";
import type { NodeOf } from "../syntax/tree.ts";
import { BOOL, DYN, expectType, optionalOf, paramOf, printType, type Type, typeNamed } from "./types.ts";

export function variableTypes({ name, variables, at }: NodeOf<"macro">, range: Type): Type[] {
  if (name === "cel.bind") return [range];
  const wanted = name.startsWith("opt") ? ["optional_type"] : name === "sortBy" ? ["list"] : ["list", "map"];
  if (range.name !== "dyn" && !wanted.includes(range.name)) {
    fail(`expected ${wanted.join(" or ")} before .${name}(), but found ${printType(range)}`, at);
  }
  if (variables.length === 1) return [paramOf(range)];
  return range.name === "list" ? [typeNamed("int"), paramOf(range)] : [paramOf(range), paramOf(range, 1)];
}

export function macroResult(node: NodeOf<"macro">, [first = DYN]: Type[], body: Type): Type {
  const bodyAs = (wanted: Type) => expectType(wanted, body, node.body) && body;
  switch (node.name) {
    case "all":
    case "exists":
    case "existsOne":
      bodyAs(BOOL);
      return BOOL;
    case "filter":
      bodyAs(BOOL);
      return typeNamed("list", first);
    case "sortBy":
      return typeNamed("list", first);
    case "map":
    case "transformList":
      return typeNamed("list", body);
    case "transformMap":
      return typeNamed("map", first, body);
    case "transformMapEntry":
      return bodyAs(typeNamed("map"));
    case "optMap":
      return optionalOf(body);
    case "optFlatMap":
      return bodyAs(typeNamed("optional_type"));
    case "cel.bind":
      return body;
  }
}
