import type { Config } from "../config/schema.ts";
import { UsageError } from "../support/errors.ts";
import { SECOND } from "../support/time.ts";
import type { Description } from "./protocol.ts";
import { TICK } from "./watchdog.ts";
import { RuleWorker, WHILE_LOADING, type WorkerExit } from "./worker.ts";

/** Loads the modules in a worker that then ends, and takes the compiler's memory with it. */
export async function compileModules(config: Config): Promise<Description> {
  let worker: RuleWorker | undefined;
  const watching = setInterval(() => worker?.tick(), TICK);
  try {
    return await new Promise((resolve, reject) => {
      worker = new RuleWorker(
        { config, sharesTime: false },
        {
          loaded: (description = "") => resolve(JSON.parse(description) as Description),
          ended: (_, exit) => reject(new UsageError(explain(exit, config))),
        },
      );
    });
  } finally {
    clearInterval(watching);
    await worker?.stop();
  }
}

function explain({ cause, detail, rule }: WorkerExit, { modules }: Config): string {
  if (cause === "crash") return detail ?? "";
  const limit = cause === "stall" ? `${WHILE_LOADING.timeBudget / SECOND} s` : `${WHILE_LOADING.memoryLimit}Mi`;
  return `${modules[rule] ?? "modules"}: cannot load the module: it took more than ${limit}. Look for a loop outside its rules.`;
}
