// What the Config's `rules` say of one rule.
import { z } from "zod";
import { MODES, ON_ERROR, type Config, type OnError } from "../config/schema.ts";
import { sourceOf } from "../config/source.ts";
import { validateSettings } from "../config/validate.ts";
import type { Path } from "../manifests/yaml.ts";
import type { Rule } from "../rules/rule.ts";
import { UsageError } from "../support/errors.ts";
import type { KnownRule, RuleOverride } from "./known-rule.ts";

const NO_OPTIONS = z.strictObject({});

export function ownSettingsOf(rule: Rule, { isDormant }: KnownRule, config: Config) {
  const given = Object.hasOwn(config.rules, rule.name) ? config.rules[rule.name] : undefined;
  const defaultMode = typeof rule.mode === "function" ? rule.mode(config) : (rule.mode ?? "enforce");
  if (!MODES.includes(defaultMode)) throw new UsageError(`rule "${rule.name}" needs a mode of ${MODES.join(", ")}.`);
  const { mode = isDormant ? "off" : defaultMode, ...written } = given ?? {};
  const schema = rule.options ?? NO_OPTIONS;
  let onError = rule.onError ?? "refuse";
  // A rule may have an option of that name.
  if (ON_ERROR.includes(written["onError"] as OnError) && !(schema instanceof z.ZodObject && schema.shape["onError"])) {
    onError = written["onError"] as OnError;
    delete written["onError"];
  }

  const parsed = new Map<string, { options: unknown; json?: string }>();

  /** The rule's options, with the override's laid over them key by key. */
  function optionsWith(override?: RuleOverride) {
    const changes = override?.options ?? {};
    const key = JSON.stringify(changes);
    const known = parsed.get(key);
    if (known) return known;
    const at: Path = override ? ["overrides", override.index, "options"] : ["rules", rule.name];
    // A wrong option that the override does not give stands under the rule's own name.
    const lineOf = (path: Path) => {
      const [option = "", ...below] = path.slice(at.length);
      const isRules = Object.hasOwn(written, option) && !Object.hasOwn(changes, option);
      return sourceOf(config, isRules ? ["rules", rule.name, option, ...below] : path);
    };
    const options = validateSettings(schema, { ...written, ...changes }, lineOf, at, override ? [] : ["mode"]);
    const result = { options, json: asJson(options) };
    parsed.set(key, result);
    return result;
  }

  if (mode !== "off") optionsWith();
  return { mode, onError, optionsWith };
}

/** A rule's schema may turn its options into anything. */
function asJson(options: unknown): string | undefined {
  try {
    return JSON.stringify(options, (_, value: unknown) => {
      if (value instanceof Set || value instanceof Map) return [...value];
      return value instanceof RegExp || typeof value === "bigint" ? String(value) : value;
    });
  } catch {
    return undefined;
  }
}
