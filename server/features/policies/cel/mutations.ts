import type { RawObject } from "../../../kube/object.ts";
import { messageOf } from "../../../support/errors.ts";
import { applyJsonPatch } from "../json-patch.ts";
import { applyConfiguration, type ApplyOptions } from "./apply-configuration.ts";
import { PolicyError, type Call } from "./call.ts";
import type { Expressions } from "./expressions.ts";
import type { Mutation } from "./schemas.ts";

export interface CompiledMutation {
  isJsonPatch: boolean;
  /** The changed object. It shares with the given one all that has not changed. */
  apply(call: Call, object: RawObject): Promise<RawObject>;
}

export function compileMutations(
  mutations: readonly Mutation[],
  expressions: Expressions,
  options?: ApplyOptions,
): CompiledMutation[] {
  return mutations.map((mutation, index) => {
    const at = ["spec", "mutations", index];
    const isJsonPatch = mutation.patchType === "JSONPatch";
    const expression = isJsonPatch
      ? expressions.compile(mutation.jsonPatch.expression, [...at, "jsonPatch", "expression"], "list<JSONPatch>")
      : expressions.compile(
          mutation.applyConfiguration.expression,
          [...at, "applyConfiguration", "expression"],
          "Object",
        );

    async function apply(call: Call, object: RawObject): Promise<RawObject> {
      call.set({ object });
      call.forgetVariables();
      const change = await call.json(expression);
      try {
        return isJsonPatch ? applyJsonPatch(object, change) : applyConfiguration(object, change, options);
      } catch (error) {
        throw new PolicyError(`${expression.field}: ${messageOf(error)}`);
      }
    }
    return { isJsonPatch, apply };
  });
}
