// `preconditions`, `deny.conditions` and their like.
import { z } from "zod";
import type { Path } from "../../../../manifests/yaml.ts";
import { didYouMean } from "../../../../support/text.ts";
import { fieldError, type FieldError, parseFields } from "../../field-errors.ts";
import { MOST_ITEMS } from "../../limits.ts";
import type { Scope } from "../scope.ts";
import { compileMessage, compileTemplate } from "../variables.ts";
import { OPERATOR_NAMES, operatorOf } from "./operators.ts";

const conditionSchema = z.looseObject({
  key: z.unknown().optional(),
  operator: z.string(),
  value: z.unknown().optional(),
  message: z.string().nullish(),
});
const listSchema = z.array(conditionSchema).max(MOST_ITEMS);
const anyAllSchema = z.strictObject({ any: listSchema.nullish(), all: listSchema.nullish() });

/** A bare list is the older way to write `all`. */
export const conditionsSchema = z.union([anyAllSchema, listSchema]);

export type Condition = z.infer<typeof conditionSchema>;

export interface Outcome {
  holds: boolean;
  /** The messages of the conditions that decided it. */
  message: string;
}

export interface Conditions {
  /** The variables that they name. */
  roots: ReadonlySet<string>;
  /** Throws a `CelError`. It reads no condition after the one that decides. */
  evaluate(scope: Scope): Outcome;
}

const HOLDS: Outcome = { holds: true, message: "" };
const FAILS: Outcome = { holds: false, message: "" };

/** With no conditions at all, they hold. */
export function compileConditions(written: unknown, at: Path, errors: FieldError[]): Conditions {
  const roots = new Set<string>();
  const compileList = (list: Condition[] | null | undefined, path: Path) =>
    list?.map((condition, index) => compileCondition(condition, [...path, index], errors, roots));
  const blocks = Array.isArray(written) ? undefined : parseFields(anyAllSchema, written ?? {}, at, errors);
  const any = compileList(blocks?.any, [...at, "any"]);
  const all = Array.isArray(written)
    ? compileList(parseFields(listSchema, written, at, errors), at)
    : compileList(blocks?.all, [...at, "all"]);

  if (![...(any ?? []), ...(all ?? [])].some(({ message }) => message)) {
    const evaluate = (scope: Scope) => {
      const holds = ({ test }: Compiled) => test(scope);
      // Both blocks are read, so that an error in `all` shows even when `any` has failed.
      const [some, every] = [any?.some(holds) ?? true, all?.every(holds) ?? true];
      return some && every ? HOLDS : FAILS;
    };
    return { roots, evaluate };
  }

  function evaluate(scope: Scope): Outcome {
    const [held, failed]: [Compiled[], Compiled[]] = [[], []];
    const noted = (condition: Compiled) => {
      const holds = condition.test(scope);
      (holds ? held : failed).push(condition);
      return holds;
    };
    const [some, every] = [any?.some(noted) ?? true, all?.every(noted) ?? true];
    const messages = (some && every ? held : failed).flatMap(({ message }) => message?.resolve(scope) || []);
    return { holds: some && every, message: messages.join("; ") };
  }
  return { roots, evaluate };
}

type Compiled = ReturnType<typeof compileCondition>;

function compileCondition(condition: Condition, at: Path, errors: FieldError[], roots: Set<string>) {
  const operand = (field: "key" | "value") =>
    compileTemplate(condition[field] ?? null, [...at, field], errors, { chargesForValues: true });
  const [key, value] = [operand("key"), operand("value")];
  const message = condition.message ? compileMessage(condition.message, [...at, "message"], errors) : undefined;
  for (const root of [...key.roots, ...value.roots, ...(message?.roots ?? [])]) roots.add(root);
  const operator = operatorOf(condition.operator);
  if (!operator) {
    errors.push(
      fieldError([...at, "operator"], "There is no such operator.", didYouMean(condition.operator, OPERATOR_NAMES)),
    );
  }
  return {
    message,
    test: (scope: Scope) => operator?.(key.resolve(scope), value.resolve(scope), scope.meter) ?? false,
  };
}
