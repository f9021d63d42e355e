// Whether a rule that fails refuses the write, which may differ by namespace.
import type { Path } from "../../../manifests/yaml.ts";
import { namespaceOf } from "../cel/matching.ts";
import type { PolicyRule } from "../policy.ts";
import type { Body, PolicyCompilation } from "./body.ts";
import { compileNamespaceSelector, type Test } from "./match.ts";
import type { FailureAction, Override, Rule } from "./schema.ts";
import { matchesWildcard } from "./wildcard.ts";

/** A mode, and the writes for which the rule has it. With no test, that is all of them. */
export interface Action {
  mode: PolicyRule["mode"];
  applies?: Test;
  /** What `applies` is made from: the overrides in order, and the mode where none applies. */
  overrides?: (Override & Pick<Action, "mode">)[];
  usual?: Action["mode"];
}

/** The first is the one that no override sets. */
export function compileActions({ validate }: Rule, body: Body, at: Path, compilation: PolicyCompilation): Action[] {
  if (body.phase === "mutate") return [{ mode: "enforce" }];
  const { spec } = compilation;
  const modeOf = (action: FailureAction = "Audit"): Action["mode"] =>
    action.toLowerCase() === "enforce" ? "enforce" : spec.emitWarning ? "warn" : "audit";
  const compile = (overrides: Override[] | undefined, list: Path) =>
    (overrides ?? []).flatMap((override, index) =>
      override.action
        ? {
            ...override,
            mode: modeOf(override.action),
            applies: compileOverride(override, [...list, index], compilation),
          }
        : [],
    );

  // A rule that has an action of its own is not reached by the policy's overrides.
  const own = body.failureAction ?? validate?.failureAction;
  const overrides = [
    ...compile(validate?.failureActionOverrides, [...at, "validate", "failureActionOverrides"]),
    ...(own ? [] : compile(spec.validationFailureActionOverrides, ["spec", "validationFailureActionOverrides"])),
  ];
  const usual = modeOf(own ?? spec.validationFailureAction);
  const modes = [...new Set([usual, ...overrides.map(({ mode }) => mode)])];
  if (modes.length === 1) return [{ mode: usual }];
  return modes.map((mode) => ({
    mode,
    overrides,
    usual,
    applies: (call) => (overrides.find(({ applies }) => applies(call))?.mode ?? usual) === mode,
  }));
}

function compileOverride({ namespaces, namespaceSelector }: Override, at: Path, compilation: PolicyCompilation): Test {
  const isSelected = namespaceSelector && compileNamespaceSelector(namespaceSelector, at, compilation);
  if (!namespaces) return isSelected ?? (() => false);
  return (call) =>
    namespaces.some((pattern) => matchesWildcard(pattern, namespaceOf(call.request))) && (isSelected?.(call) ?? true);
}
