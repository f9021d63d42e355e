import { didYouMean } from "../../support/text.ts";
import { fail, quoted } from "../errors.ts";
import { MACRO_NAMES } from "../syntax/macros.ts";
import { dottedName, type NodeOf, type Span } from "../syntax/tree.ts";
import type { Declarations, ResolvedCall } from "./declarations.ts";
import { DYN, printType, resultOf, SURELY_DYN, type Type } from "./types.ts";

export const isOperator = (name: string) => name.endsWith("_");

export const unknown = (what: string, name: string, valid: string[], { at }: Span): never =>
  fail(`there is no ${what} ${quoted(name)}. ${didYouMean(name.slice(0, 100), valid)}`, at);

export const noOverload = (name: string, types: string[]) =>
  `no such overload: "${name.replace(/^_|_$/g, "")}" does not take (${types.join(", ")})`;

export function checkIsDeclared(node: NodeOf<"call">, { name }: ResolvedCall, { functions }: Declarations): void {
  if (functions.has(name)) return;
  if (MACRO_NAMES.includes(name)) fail(`the macro "${name}" does not take these arguments`, node.at);
  const names = [...MACRO_NAMES, ...functions.keys()].filter((one) => !isOperator(one));
  const prefix = `${node.target && dottedName(node.target)}.`;
  const siblings = names.filter((one) => one.startsWith(prefix));
  if (siblings.length > 0) unknown("function", prefix + name, siblings, node);
  unknown("function", name, names, node);
}

/** Its type, and the overloads that could answer it. */
export function resultOfCall(
  { at }: Span,
  { name, overloads }: ResolvedCall,
  args: Type[],
  { functions }: Declarations,
) {
  const fitting = overloads.flatMap((overload) => {
    const type = resultOf(overload.params, overload.result, args);
    return type ? { type, overload } : [];
  });
  const [first] = fitting;
  if (!first) {
    const forms = functions
      .get(name)
      ?.slice(0, 8)
      .map(({ signature }) => signature.replace(/ -> .*/, ""));
    const hint = isOperator(name) ? "" : `. Its forms are ${forms?.join(", ")}`;
    return fail(noOverload(name, args.map(printType)) + hint, at);
  }
  const isKnown = fitting.every(({ type }) => printType(type) === printType(first.type));
  const dyn = args.some(({ isSurelyDyn }) => isSurelyDyn) ? SURELY_DYN : DYN;
  return { type: isKnown ? first.type : dyn, overloads: fitting.map(({ overload }) => overload) };
}
