// The settings that a rule can have: those of each override that names it, and then its own.
import { z } from "zod";
import { MODES, ON_ERROR, type Config, type Mode, type OnError, type Override } from "../config/schema.ts";
import { validateSettings } from "../config/validate.ts";
import type { Where } from "../config/where.ts";
import type { Variant } from "../engine/active-rule.ts";
import type { Resource } from "../kube/object.ts";
import type { Rule } from "../rules/rule.ts";
import { UsageError } from "../support/errors.ts";
import { matchesAny } from "../support/glob.ts";
import { printable } from "../support/text.ts";
import { intendedKind, kindsCovering } from "./where-kinds.ts";

export interface VariantWithOptions extends Variant {
  /** Variants with equal options share one object, so that what follows from them is worked out once. */
  options: unknown;
}

export function variantsOf(rule: Rule, resources: readonly Resource[], config: Config): VariantWithOptions[] {
  const given = Object.hasOwn(config.rules, rule.name) ? config.rules[rule.name] : undefined;
  const isDormant = rule.optIn === true && !given;
  const defaultMode = typeof rule.mode === "function" ? rule.mode(config) : (rule.mode ?? "enforce");
  if (!MODES.includes(defaultMode)) throw new UsageError(`rule "${rule.name}" needs a mode of ${MODES.join(", ")}.`);
  const { mode = isDormant ? "off" : defaultMode, ...options } = given ?? {};
  const schema = rule.options ?? z.strictObject({});
  let onError = rule.onError ?? "refuse";
  // A rule may have an option of that name.
  if (ON_ERROR.includes(options["onError"] as OnError) && !(schema instanceof z.ZodObject && schema.shape["onError"])) {
    onError = options["onError"] as OnError;
    delete options["onError"];
  }

  const parsed = new Map<string, unknown>();
  function parse(inMode: Mode, changes: object, at: (string | number)[], otherFields: string[] = []): unknown {
    if (inMode === "off") return undefined;
    const key = JSON.stringify(changes);
    if (!parsed.has(key)) {
      parsed.set(
        key,
        validateSettings(schema, { ...options, ...changes }, () => "Config", at, otherFields),
      );
    }
    return parsed.get(key);
  }

  // A glob must not turn on the whole library, or turn off what keeps one tenant from another's hostnames.
  const needsExactName = isDormant || !isExcusable(rule);
  const namesRule = ({ rules }: Override) =>
    needsExactName ? rules.includes(rule.name) : matchesAny(rules, rule.name);
  const own = { mode, onError, options: parse(mode, {}, ["rules", rule.name], ["mode"]) };
  const overrides = config.overrides.flatMap((override, index) => {
    if (!namesRule(override)) return [];
    checkKinds(override, index, resources);
    return {
      where: override.where,
      mode: override.mode ?? mode,
      onError: override.onError ?? onError,
      options: parse(override.mode ?? mode, override.options ?? {}, ["overrides", index, "options"]),
    };
  });
  return [...overrides, own];
}

export const isExcusable = (rule: Rule) => !("validate" in rule && rule.excusable === false);

/** An override may list kinds that only other rules judge, so only a wrong way to write one of this rule's is certain. */
function checkKinds({ where }: Override, index: number, resources: readonly Resource[]): void {
  for (const kind of where?.kinds ?? []) {
    const intended = intendedKind(kind, resources);
    if (intended === undefined || intended === kind) continue;
    const place = `Config: overrides[${index}].where.kinds: ${kind}`;
    throw new UsageError(printable(`${place}: there is no such kind. Did you mean "${intended}"?`));
  }
}

/** Drops the variants that no write of this kind can match, and those behind one that every such write matches. */
export function variantsFor(all: readonly VariantWithOptions[], { kind, namespaced }: Resource): VariantWithOptions[] {
  const hasNamespace = namespaced || kind === "Namespace";
  const covering = kindsCovering(kind);
  const variants = [];
  for (const variant of all) {
    const { kinds, ...rest }: Where = variant.where ?? {};
    if (kinds && !covering.some((one) => kinds.includes(one))) continue;
    if (!hasNamespace && (rest.namespaces ?? rest.namespaceLabels)) continue;
    // `kinds` stays wherever it decides whether, or whose, names and labels count.
    const isSettled = !kinds || (kinds.includes(kind) && !rest.names && !rest.labels);
    const where = isSettled ? rest : { kinds, ...rest };
    const matchesAll = Object.keys(where).length === 0;
    variants.push({ ...variant, where: matchesAll ? undefined : where });
    if (matchesAll) break;
  }
  return variants;
}
