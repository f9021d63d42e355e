import { readdir, readFile, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { UsageError } from "../support/errors.ts";

const SCRIPT = /^[^.].*(?<!\.(d|test|spec|config))\.[cm]?[jt]s$/;
/** At the start of a statement, which in a minified file is seldom the start of a line. */
const DEFAULT_EXPORT =
  /(^|[;}]|\*\/)\s*(export\s*(default\b|\{[^}]*\bdefault\b)|(module\.exports|exports\.default)\s*=)/m;

/** The files that an item of `modules` stands for. One that is not there stays as it is, for the loader to report. */
export async function filesOf(module: string, configFile: string): Promise<string[]> {
  const path = resolve(dirname(configFile), module);
  const found = await stat(path).catch(() => undefined);
  if (found?.isDirectory()) return modulesIn(path);
  if (found || /^[./]/.test(module)) return [path];
  const { createJiti } = await import("jiti");
  const url = createJiti(resolve(configFile)).esmResolve(module, { try: true });
  return [url?.startsWith("file:") ? fileURLToPath(url) : path];
}

/** A folder's index, or else each of its scripts that has a default export. The others are helpers and tests. */
async function modulesIn(folder: string): Promise<string[]> {
  const scripts = (await readdir(folder)).filter((name) => SCRIPT.test(name)).toSorted();
  const index = scripts.find((name) => /^index\.\w+$/.test(name));
  if (index) return [join(folder, index)];
  const files = [];
  for (const name of scripts) {
    if (DEFAULT_EXPORT.test(await readFile(join(folder, name), "utf8"))) files.push(join(folder, name));
  }
  if (files.length > 0) return files;
  throw new UsageError(`${folder}: this folder has no module. Add a .ts or .js file whose default export is a rule.`);
}
