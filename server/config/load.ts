import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { readSource, sourcesIn } from "../manifests/stream.ts";
import { parseStream, type Path } from "../manifests/yaml.ts";
import { memoized } from "../support/collections.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { fieldsOf, type Fields } from "../support/json.ts";
import { areHelmValues, configIn, unpackFiles } from "./helm-values.ts";
import { filesOf } from "./modules.ts";
import { configSchemaWith, type Config, type ConfigPart } from "./schema.ts";
import { sourceFrom } from "./source.ts";
import { validateSettings } from "./validate.ts";

/** zod compiles a schema when it first parses with it, which takes far longer than the parsing. */
const schemaWith = memoized(configSchemaWith);

export function parseConfig(input: unknown, features: readonly ConfigPart[]): Config {
  return validateSettings(schemaWith(features), input, () => "Config");
}

/** Reads a Config file or the chart's values, or gives the defaults. `modules` comes back as a list of absolute paths of files. */
export async function loadConfig(file: string | undefined, features: readonly ConfigPart[]): Promise<Config> {
  if (file === undefined) return parseConfig({}, features);
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new UsageError(`${file}: cannot read the Config: ${messageOf(error)}`);
  });
  const written = writtenConfig(bytes, file, features);
  const config = validated(written, file, features);
  const unpackedIn = written.values && unpackFiles(written.values, file);
  const beside = unpackedIn ? join(unpackedIn, "config.yaml") : file;
  const modules = await Promise.all(config.modules.map((module) => filesOf(module, beside)));
  const located = features.reduce((fields, part) => part.locateFiles?.(fields, dirname(beside)) ?? fields, config);
  return {
    ...located,
    modules: [...new Set(modules.flat())],
    source: config.source && { ...config.source, unpackedIn },
  };
}

/** A Config's text, with `modules` as it is written. Errors name `source` and the line. */
export function readConfig(bytes: Uint8Array, source: string, features: readonly ConfigPart[]): Config {
  return validated(writtenConfig(bytes, source, features), source, features);
}

interface Written {
  value: unknown;
  lineOf: (path: Path) => number;
  /** Set if the file holds the chart's values. */
  values?: Fields;
}

/** What a Config's file, or a file of the chart's values, says of the Config. No schema has checked it. */
export function writtenConfig(bytes: Uint8Array, source: string, features: readonly ConfigPart[]): Written {
  // YAML 1.2, in which `mode: off` is a word.
  const [document, second] = parseStream(bytes);
  // A failed render leaves an empty file, and the defaults would switch the user's rules off.
  if (!document)
    throw new UsageError(`${source}: the Config is empty. If you mean the defaults, write "kind: Config".`);
  if (document.error) throw new UsageError(`${source}:${document.error.line}: ${document.error.message}`);
  if (second) throw new UsageError(`${source}:${second.lineOf([])}: this is a second document. Keep one Config.`);
  if (!areHelmValues(document.value)) return document;

  // Helm reads YAML as kubectl does, in which `enabled: no` is false.
  const values = fieldsOf([...sourcesIn(bytes)].map(readSource).find(Boolean)?.value);
  const ownRules = features.flatMap(({ rules = [], library = [] }) => [...rules, ...library]).map(({ name }) => name);
  return { value: configIn(values, ownRules), lineOf: (path) => document.lineOf(["config", ...path]), values };
}

function validated({ value, lineOf }: Written, source: string, features: readonly ConfigPart[]): Config {
  const config = validateSettings(schemaWith(features), value, (path) => `${source}:${lineOf(path)}`);
  return { ...config, source: sourceFrom(source, config, lineOf) };
}
