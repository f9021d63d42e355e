import fastify, { type FastifyInstance } from "fastify";
import type { Registry } from "prom-client";
import { WITHOUT_SCHEMAS } from "./fastify.ts";

export interface HealthOptions {
  host: string;
  port: number;
  registry: Registry;
  /** Why the process is not ready; empty when it is. It must read memory only. */
  unreadyReasons: () => string[];
}

/** Serves `/livez`, `/readyz` and `/metrics`. */
export async function serveHealth({ host, port, registry, unreadyReasons }: HealthOptions): Promise<FastifyInstance> {
  const app = fastify({ forceCloseConnections: true, ...WITHOUT_SCHEMAS });
  app.get("/livez", () => "ok\n");
  app.get("/readyz", (_, reply) => {
    const reasons = unreadyReasons();
    return reasons.length === 0 ? reply.send("ok\n") : reply.code(503).send(`${reasons.join("\n")}\n`);
  });
  app.get("/metrics", async (_, reply) => reply.type(registry.contentType).send(await registry.metrics()));
  await app.listen({ host, port });
  return app;
}
