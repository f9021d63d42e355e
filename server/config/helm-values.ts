// Reads a Config out of the chart's values, as the chart's `_config.tpl` does.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../support/errors.ts";
import { fieldsOf, isFields, listOf, type Fields } from "../support/json.ts";
import { printable } from "../support/text.ts";

/** The chart's values that are no fields of a Config. */
export const CHART_VALUES = [
  "certManager",
  "commonLabels",
  "config",
  "controller",
  "crds",
  "enabled",
  "env",
  "fullnameOverride",
  "gate",
  "global",
  "image",
  "imagePullSecrets",
  "monitoring",
  "networkPolicy",
  "podSecurityContext",
  "priorityClassName",
  "rights",
  "webhook",
];

/** The line that `helm get values` starts with, which reads as a key. */
const HEADINGS = ["USER-SUPPLIED VALUES", "COMPUTED VALUES"];

/** A Config with a stray key must stay an error, and not become values that hold no Config. */
export function areHelmValues(written: unknown): boolean {
  const isOfChart = ([key, value]: [string, unknown]) =>
    CHART_VALUES.includes(key) || HEADINGS.includes(key) || (key === "modules" && isFields(value));
  const entries = Object.entries(fieldsOf(written));
  return entries.length > 0 && entries.every(isOfChart);
}

/** The Config that the chart would give the pods. `ownRules` are the names of Gatehouse's own. */
export function configIn(values: Fields, ownRules: readonly string[]): Fields {
  const { rules, overrides, ...config } = fieldsOf(values["config"]);
  const files = Object.keys(fieldsOf(values["modules"])).toSorted();
  const named = Object.entries(fieldsOf(rules))
    .filter(([, settings]) => settings !== null)
    .map(([name, settings]) => [name, withModeOff(ownRules.includes(name) ? withoutNulls(settings) : settings)]);
  const rest = fieldsOf(withoutNulls(config));
  const isExternal = fieldsOf(values["certManager"])["enabled"] === true;
  return {
    ...(files.length > 0 && { modules: files }),
    ...rest,
    ...(isExternal && { certificates: { ...fieldsOf(rest["certificates"]), issuer: "External" } }),
    rules: isFields(rules) ? Object.fromEntries(named) : rules,
    overrides: Array.isArray(overrides) ? listOf(overrides).map(withModeOff) : overrides,
  };
}

/** In Helm, null takes a value out. */
function withoutNulls(value: unknown): unknown {
  if (!isFields(value)) return value;
  const kept = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(kept.map(([key, item]) => [key, withoutNulls(item)]));
}

/** Helm reads YAML 1.1, in which `mode: off` means false. */
const withModeOff = (settings: unknown) =>
  isFields(settings) && settings["mode"] === false ? { ...settings, mode: "off" } : settings;

/** Writes the files that go beside the Config in a pod into a folder that lasts as long as this process. */
export function unpackFiles(values: Fields, source: string): string | undefined {
  const files = Object.entries(fieldsOf(values["modules"]));
  if (files.length === 0) return undefined;
  const dir = mkdtempSync(join(tmpdir(), "gatehouse-values-"));
  process.once("exit", () => rmSync(dir, { recursive: true, force: true }));
  for (const [name, text] of files) {
    if (!/^(?!\.\.?$)[-\w.]+$/.test(name) || typeof text !== "string") {
      throw new UsageError(printable(`${source}: modules.${name}: expected a file's name, with its text for a value.`));
    }
    writeFileSync(join(dir, name), text);
  }
  return dir;
}
