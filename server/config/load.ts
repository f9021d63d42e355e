import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { parseStream } from "../manifests/yaml.ts";
import { memoized } from "../support/collections.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { filesOf } from "./modules.ts";
import { configSchemaWith, type Config, type ConfigPart } from "./schema.ts";
import { validateSettings } from "./validate.ts";

/** zod compiles a schema when it first parses with it, which takes far longer than the parsing. */
const schemaWith = memoized(configSchemaWith);

export function parseConfig(input: unknown, features: readonly ConfigPart[]): Config {
  return validateSettings(schemaWith(features), input, () => "Config");
}

/** Reads a Config file, or gives the defaults. `modules` comes back as a list of absolute paths of files. */
export async function loadConfig(file: string | undefined, features: readonly ConfigPart[]): Promise<Config> {
  if (file === undefined) return parseConfig({}, features);
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new UsageError(`${file}: cannot read the Config: ${messageOf(error)}`);
  });
  const config = readConfig(bytes, file, features);
  const modules = await Promise.all(config.modules.map((module) => filesOf(module, file)));
  const located = features.reduce((fields, part) => part.locateFiles?.(fields, dirname(file)) ?? fields, config);
  return { ...located, modules: [...new Set(modules.flat())] };
}

/** A Config's text, with `modules` as it is written. Errors name `source` and the line. */
export function readConfig(bytes: Uint8Array, source: string, features: readonly ConfigPart[]): Config {
  // YAML 1.2, in which `mode: off` is a word.
  const [document, second] = parseStream(bytes);
  // A failed render leaves an empty file, and the defaults would switch the user's rules off.
  if (!document)
    throw new UsageError(`${source}: the Config is empty. If you mean the defaults, write "kind: Config".`);
  if (document.error) throw new UsageError(`${source}:${document.error.line}: ${document.error.message}`);
  if (second) throw new UsageError(`${source}:${second.lineOf([])}: this is a second document. Keep one Config.`);
  return validateSettings(schemaWith(features), document.value, (path) => `${source}:${document.lineOf(path)}`);
}
