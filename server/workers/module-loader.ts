// Runs modules. Only worker threads import this.
import { readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import type { Jiti, TransformOptions } from "jiti";
import * as zod from "zod";
import { checkRule } from "../rules/matches.ts";
import type { Rule } from "../rules/rule.ts";
import { messageOf, UsageError } from "../support/errors.ts";
import { fieldsOf, isFields } from "../support/json.ts";
import { isOwnCode, placeOf } from "./source-location.ts";

// An import would first scan all of its code for exports, which triples the time that each worker takes to load it.
const { createJiti } = createRequire(import.meta.url)("jiti") as typeof import("jiti");

/** By file, its code as JavaScript. */
export type Compiled = Record<string, string>;

export class ModuleLoader {
  readonly #jiti: Jiti;

  /** It adds to `compiled`. A loader that is given it full runs the same code, and never loads the compiler. */
  constructor(gatehouse: unknown, compiled: Compiled) {
    // A mounted file has no node_modules beside it, and a pod has nowhere to write.
    const options = { virtualModules: { gatehouse, zod }, fsCache: false };
    // Default imports of CommonJS are mended as a file is compiled. At run time jiti would do it with a proxy, which
    // is slow and never sees an exported variable change.
    const compiler = createJiti(import.meta.url, options);
    const compile = (file: TransformOptions) => compiler.transform({ ...file, interopDefault: true });
    this.#jiti = createJiti(import.meta.url, {
      ...options,
      interopDefault: false,
      transform: (file) => ({ code: (compiled[file.filename ?? ""] ??= compile(file)) }),
    });
  }

  rulesIn(module: string): Rule[] {
    try {
      // Synchronous loading compiles every ES module, so plain JavaScript finds `gatehouse` as TypeScript does.
      const exported: unknown = fieldsOf(this.#jiti(realpathSync(module)))["default"];
      const rules = [exported].flat() as Rule[];
      if (rules.length === 0 || !rules.every((rule) => isFields(rule) && ("name" in rule || "match" in rule))) {
        throw new Error("its default export must be a rule or a list of rules: export default defineRule({ ... })");
      }
      for (const rule of rules) checkRule(rule);
      return rules;
    } catch (error) {
      const [summary = ""] = messageOf(error).split("\n");
      throw new UsageError(`${placeOf(error, module) ?? module}: cannot load the module: ${summary.trim()}`);
    }
  }

  /** Every file that has been loaded, packages' too, with its text. */
  sources(): [file: string, text: string][] {
    const files = Object.keys(this.#jiti.cache).filter((file) => !isOwnCode(file));
    return files.map((file) => [file, readFileSync(file, "utf8")]);
  }
}
