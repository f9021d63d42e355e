import { Counter, Gauge, type Registry } from "prom-client";

export type Metrics = ReturnType<typeof createMetrics>;

export function createMetrics(registry: Registry) {
  const registers = [registry];
  /** One for each rule that runs, or that cannot. */
  const sources = new Set<() => { policy: string; tenant: string; failing: number }>();
  const failing = new Gauge({
    name: "gatehouse_background_failing",
    help: "Triggers and cleanups whose last attempt failed, by policy. A policy that cannot start counts as 1.",
    labelNames: ["policy", "tenant"],
    registers,
    collect() {
      failing.reset();
      for (const source of sources) {
        const { failing: count, ...labels } = source();
        if (count > 0) failing.inc(labels, count);
      }
    },
  });
  return {
    sources,
    writes: new Counter({
      name: "gatehouse_background_writes_total",
      help: "Objects that the controller generated, updated, mutated or deleted for a policy or a ttl label.",
      labelNames: ["action"],
      registers,
    }),
    lostRequests: new Counter({
      name: "gatehouse_background_lost_requests_total",
      help: "Requests that a replica had no room or time left to keep for the leader.",
      registers,
    }),
  };
}
