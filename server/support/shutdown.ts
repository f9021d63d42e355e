import { setMaxListeners } from "node:events";

/** A signal that aborts on SIGTERM or SIGINT. */
export function shutdownSignal(): AbortSignal {
  const controller = new AbortController();
  // Every request and timer of the process listens to it.
  setMaxListeners(0, controller.signal);
  for (const name of ["SIGTERM", "SIGINT"]) process.on(name, () => controller.abort());
  return controller.signal;
}
