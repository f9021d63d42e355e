import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { parseAllDocuments } from "yaml";
import { messageOf, UsageError } from "../support/errors.ts";
import { configSchema, type Config } from "./schema.ts";
import { validateSettings } from "./validate.ts";

export function parseConfig(input: unknown = {}, source = "Config"): Config {
  return validateSettings(configSchema, input, source);
}

/** Reads a Config file, or gives the defaults. Paths in `modules` come back absolute, resolved from the file. */
export async function loadConfig(file: string | undefined): Promise<Config> {
  if (file === undefined) return parseConfig();
  const documents = await readDocuments(file).catch((error: unknown) => {
    throw new UsageError(`${file}: cannot read the Config: ${messageOf(error)}`);
  });
  if (documents.length > 1) throw new UsageError(`${file}: holds ${documents.length} documents. Keep one Config.`);
  const config = parseConfig(documents[0], file);
  return { ...config, modules: config.modules.map((module) => resolve(dirname(file), module)) };
}

async function readDocuments(file: string): Promise<unknown[]> {
  const text = new TextDecoder().decode(await readFile(file));
  return parseAllDocuments(text, { merge: true }).flatMap((document): unknown[] => {
    if (document.errors[0]) throw document.errors[0];
    const content: unknown = document.toJS();
    return content === null ? [] : [content];
  });
}
