import { newAgent, type Pool } from "../../../support/agent.ts";
import { MIB } from "../../../support/bytes.ts";
import type { HttpRequest } from "../world.ts";

/** As much as Kyverno reads by default. */
export const MOST_BYTES = 2 * MIB;

let shared: Pool | undefined;

/** The JSON of the reply. It follows no redirect, so a policy calls only the host that it names. */
export async function callUrl({ method, url, headers, body, caBundle }: HttpRequest, signal: AbortSignal) {
  const { origin, host, pathname, search } = new URL(url);
  const agent = caBundle ? newAgent({ connect: { ca: caBundle } }) : (shared ??= newAgent({}));
  const sent = body === undefined ? undefined : JSON.stringify(body);
  const typed = { ...(sent && { "content-type": "application/json" }), ...headers };
  try {
    const reply = await agent.request({ origin, path: pathname + search, method, headers: typed, body: sent, signal });
    const text = await readAtMost(MOST_BYTES, reply.body);
    if (reply.statusCode >= 300) throw new Error(`${host} answered ${reply.statusCode}`);
    return JSON.parse(text) as unknown;
  } finally {
    if (agent !== shared) await agent.destroy();
  }
}

export async function readAtMost(bytes: number, body: AsyncIterable<Buffer>): Promise<string> {
  const chunks = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > bytes) throw new Error(`the answer is larger than ${bytes / MIB} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
