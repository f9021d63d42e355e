import { setMaxListeners } from "node:events";
import { Registry } from "prom-client";
import { onTestFinished } from "vitest";
import { DEFAULT_INSTALLATION } from "../server/config/installation.ts";
import type { ConfigInput } from "../server/config/schema.ts";
import type { ControllerContext } from "../server/controller/duty.ts";
import type { KubeClient } from "../server/kube/client.ts";
import { silentLogger } from "../server/support/log.ts";
import { parseConfig } from "./config.ts";

export function contextFor(client: KubeClient, config: ConfigInput = {}, identity = "test"): ControllerContext {
  return {
    client,
    installation: DEFAULT_INSTALLATION,
    config: parseConfig(config),
    log: silentLogger(),
    registry: new Registry(),
    identity,
  };
}

/** Runs the work until the returned function is called, or the test ends. */
export function inBackground(work: (signal: AbortSignal) => Promise<unknown>): () => Promise<void> {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const running = work(controller.signal);
  const stop = async () => {
    controller.abort();
    await running;
  };
  onTestFinished(stop);
  return stop;
}
