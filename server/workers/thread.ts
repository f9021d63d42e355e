// A worker thread's program: it loads the modules, and then runs their rules on the calls that it is sent.
import { createHash } from "node:crypto";
import { parentPort, workerData } from "node:worker_threads";
import type { ActiveRule } from "../engine/active-rule.ts";
import { activateAll } from "../ruleset/rule-set.ts";
import { MODULE } from "../ruleset/traits.ts";
import { messageOf } from "../support/errors.ts";
import { guardMemory } from "./memory-guard.ts";
import { ModuleLoader } from "./module-loader.ts";
import {
  NO_RULE,
  OUT_OF_MEMORY,
  Slot,
  type Description,
  type FromWorker,
  type ToWorker,
  type WorkerData,
} from "./protocol.ts";
import { isPackage } from "./source-location.ts";
import { CallRunner } from "./thread-calls.ts";

const data = workerData as WorkerData;
const send = (message: FromWorker) => parentPort?.postMessage(message);

async function load(): Promise<readonly ActiveRule[]> {
  const { config, compiled = {}, status } = data;
  const loader = new ModuleLoader(await import(import.meta.resolve("gatehouse")), compiled);
  const rules = config.modules.flatMap((module, index) => {
    status[Slot.rule] = index;
    return loader.rulesIn(module);
  });
  const { known, active } = activateAll(rules, config, MODULE);
  status[Slot.rule] = NO_RULE;
  if (data.compiled) return (send({ type: "loaded" }), active);

  const sources = loader.sources();
  const description: Description = {
    known: [...known],
    rules: [...active],
    digest: sources.reduce((hash, [, text]) => hash.update(`${text}\0`), createHash("sha256")).digest("hex"),
    files: sources.map(([file]) => file).filter((file) => !isPackage(file)),
    compiled,
  };
  return (send({ type: "loaded", description: JSON.stringify(description) }), active);
}

const exit = process.exit.bind(process);
process.exit = () => {
  throw new Error("it called process.exit");
};

try {
  const runner = new CallRunner(await load(), data, send);
  guardMemory(data.status, () => exit(OUT_OF_MEMORY));
  parentPort?.on("message", (message: ToWorker) => runner.receive(message));
} catch (error) {
  send({ type: "unloadable", reason: messageOf(error) });
}
