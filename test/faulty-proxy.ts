import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { onTestFinished } from "vitest";
import { KubeClient } from "../server/kube/client.ts";

/** Stands between a cache and a real API server for one test, and fails in the ways that a network does. */
export async function startFaultyProxy(upstream: KubeClient) {
  const watches = new Map<ServerResponse, () => void>();
  const server = createServer((request, response) => void relay(request, response));
  async function relay(request, response) {
    const url = new URL(request.url, "http://proxy");
    const query = Object.fromEntries(url.searchParams);
    proxy.calls.push({ ...query });
    if (await proxy.intercept(query, response)) return;
    try {
      const { statusCode, headers, body } = await upstream.transport.open({ path: url.pathname, query });
      response.writeHead(statusCode, { "content-type": headers["content-type"] }).flushHeaders();
      if (query.watch) watches.set(response, () => body.unpipe(response));
      await pipeline(body, response);
    } catch {
      response.destroy();
    } finally {
      watches.delete(response);
    }
  }
  await once(server.listen(0, "127.0.0.1"), "listening");

  const identity = async () => ({ headers: {}, tls: {} });
  const proxy = {
    client: new KubeClient({ server: `http://127.0.0.1:${server.address().port}`, identity }),
    /** The query of each call so far. */
    calls: [] as Record<string, string>[],
    /** May edit the query, or answer the call itself and return something. */
    intercept: (_query: Record<string, string>, _response: ServerResponse): unknown => undefined,
    isWatched: () => watches.size > 0,
    lists: () => proxy.calls.filter((query) => query.limit && !query.continue).length,
    /** Stops relaying the open watches, and does to each what is given. */
    cut(then = (_response: ServerResponse): unknown => undefined) {
      for (const [response, stopRelaying] of watches) {
        stopRelaying();
        then(response);
      }
      watches.clear();
    },
  };
  onTestFinished(async () => {
    await proxy.client.close();
    server.close().closeAllConnections();
  });
  return proxy;
}
