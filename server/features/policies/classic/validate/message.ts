// `validate.message`. Whatever is wrong with it, it never changes a verdict.
import { Pending } from "../../../../cel/cel.ts";
import type { Path } from "../../../../manifests/yaml.ts";
import type { FieldError } from "../../field-errors.ts";
import type { Compilation } from "../body.ts";
import type { Scope } from "../scope.ts";
import { compileText } from "../variables.ts";

export type Message = (scope: Scope) => string;

/** If a variable cannot be resolved, it gives the text as it is written. */
export function compileMessage(written: string | undefined, at: Path, { warnings }: Compilation): Message {
  const [text, errors] = [written?.trim() ?? "", [] as FieldError[]];
  const compiled = compileText(text, at, errors);
  warnings.push(...errors);
  if (errors.length > 0) return () => text;
  return (scope) => {
    try {
      return compiled.resolve(scope);
    } catch (error) {
      if (error instanceof Pending) throw error;
      return text;
    }
  };
}
