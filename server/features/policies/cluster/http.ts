import type { HttpRequest } from "../world.ts";

/** As much as Kyverno reads by default. */
export const MOST_BYTES = 2 * 2 ** 20;

/** The JSON of the reply. It follows no redirect, so a policy calls only the host that it names. */
export async function callUrl({ method, url, headers, body, caBundle }: HttpRequest, signal: AbortSignal) {
  // Few policies call a URL, and loading this is an eighth of the start of `check`.
  const { Agent, request } = await import("undici");
  const dispatcher = caBundle ? new Agent({ connect: { ca: caBundle } }) : undefined;
  const sent = body === undefined ? undefined : JSON.stringify(body);
  const typed = { ...(sent && { "content-type": "application/json" }), ...headers };
  try {
    const reply = await request(url, { method, headers: typed, body: sent, dispatcher, signal });
    const text = await readAtMost(MOST_BYTES, reply.body);
    if (reply.statusCode >= 300) throw new Error(`${new URL(url).host} answered ${reply.statusCode}`);
    return JSON.parse(text) as unknown;
  } finally {
    await dispatcher?.destroy();
  }
}

export async function readAtMost(bytes: number, body: AsyncIterable<Buffer>): Promise<string> {
  const chunks = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > bytes) throw new Error(`the answer is larger than ${bytes / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
