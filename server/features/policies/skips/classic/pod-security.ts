// When `validate.podSecurity` lets a Pod through, from the CEL that the library's rule has for each control.
import { parse } from "../../../../cel/cel.ts";
import { all, ALWAYS, any, type Formula } from "../../../../cel/formulas/formula.ts";
import { CONTAINER_LISTS } from "../../../../rules/workloads.ts";
import type { Control } from "../../../library/rules/pod-security/control.ts";
import type { Rule } from "../../classic/schema.ts";
import { CODES, controlsOf } from "../../classic/validate/pod-security.ts";
import { valueOf } from "../cel/expression.ts";
import { at, orElse } from "../fields.ts";
import { EMPTY, every } from "../lists.ts";
import { holds, just, meets, UNKNOWN, type Known, type Value } from "../values.ts";
import { fitsAny } from "./match.ts";

type PodSecurity = NonNullable<NonNullable<Rule["validate"]>["podSecurity"]>;

export function passesPodSecurity(written: PodSecurity, pod: Value): Formula {
  const each = (list: string, test: (item: Known) => Formula) =>
    meets(orElse(at(pod, "spec", list), EMPTY), (items) => every(items, test));

  function passes({ code, holds: parts }: Control): Formula {
    const isMet = (expression: string | undefined, item?: Known) => {
      const scope = (name: string) => (name === "object" ? pod : item ? just(item) : UNKNOWN);
      return expression === undefined ? ALWAYS : holds(valueOf(parse(expression), scope));
    };
    // An exclusion of only some fields or values is left to the replica.
    const exclusions = (written.exclude ?? []).filter(
      ({ controlName, restrictedField, values = [] }) =>
        CODES.get(controlName) === code && !restrictedField && values.length === 0,
    );
    const globs = exclusions.flatMap(({ images = [] }) => images);
    const isExcluded = (container: Known) => holds(fitsAny(orElse(at(just(container), "image")), globs));
    const isPodExcluded = exclusions.some(({ images = [] }) => images.length === 0);
    return all(
      isPodExcluded
        ? ALWAYS
        : all(
            isMet(parts.pod),
            each("volumes", (volume) => isMet(parts.volume, volume)),
          ),
      ...CONTAINER_LISTS.map((list) => each(list, (one) => any(isMet(parts.container, one), isExcluded(one)))),
    );
  }
  return all(...controlsOf(written).map(passes));
}
