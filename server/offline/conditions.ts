import { Environment, type ParseResult } from "@marcbachmann/cel-js";
import type { AdmissionRequest } from "../admission/review.ts";
import type { MatchCondition } from "../admission/rule.ts";
import { messageOf } from "../support/errors.ts";

const environment = new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true });
const programs = new WeakMap<MatchCondition, ParseResult>();

/** As the API server decides it: one false condition outweighs another's error, which otherwise is thrown. */
export function meets(conditions: readonly MatchCondition[], sent: AdmissionRequest): boolean {
  const { object, oldObject, ...request } = withIntegers(sent);
  let failure: Error | undefined;
  for (const condition of conditions) {
    try {
      const result: unknown = programOf(condition)({ object, oldObject, request });
      if (typeof result !== "boolean") throw new Error("it is neither true nor false");
      if (!result) return false;
    } catch (error) {
      failure ??= new Error(`cannot evaluate its condition "${condition.name}": ${messageOf(error).split("\n")[0]}`);
    }
  }
  if (failure) throw failure;
  return true;
}

/** Throws if the expression's syntax is wrong. */
export function programOf(condition: MatchCondition): ParseResult {
  const program = programs.get(condition) ?? environment.parse(condition.expression);
  programs.set(condition, program);
  return program;
}

/** CEL tells integers from doubles, and the library takes a JavaScript number for a double. */
function withIntegers(request: AdmissionRequest): AdmissionRequest {
  const revive = (_: string, value: unknown) => (Number.isInteger(value) ? BigInt(value as number) : value);
  return JSON.parse(JSON.stringify(request), revive) as AdmissionRequest;
}
