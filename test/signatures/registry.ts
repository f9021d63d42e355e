// The real registry on loopback, and what tests put into it.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request as forward } from "node:http";
import { join } from "node:path";
import { reservePort } from "../../server/dev/ports.ts";
import { waitUntil } from "../../server/dev/wait.ts";
import { serve } from "../serve.ts";
import { hash } from "./der.ts";

const MANIFEST = "application/vnd.oci.image.manifest.v1+json";
const INDEX = "application/vnd.oci.image.index.v1+json";

export const digestOf = (bytes: Buffer | string) => `sha256:${hash(bytes).toString("hex")}`;

export async function startRegistry(program: string, dir: string) {
  const host = `127.0.0.1:${await reservePort()}`;
  const file = join(dir, `${randomUUID()}.yaml`);
  const config = { version: "0.1", storage: { inmemory: {} }, http: { addr: host }, validation: { disabled: true } };
  writeFileSync(file, JSON.stringify(config));
  const child = spawn(program, ["serve", file], { stdio: "ignore" });
  const ended = once(child, "exit");
  await waitUntil("the registry answers", () =>
    fetch(`http://${host}/v2/`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );

  async function send(path: string, init: RequestInit = {}): Promise<Response> {
    const response = await fetch(new URL(path, `http://${host}/v2/`), init);
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response;
  }

  async function putBlob(name: string, bytes: Buffer | string) {
    const upload = (await send(`${name}/blobs/uploads/`, { method: "POST" })).headers.get("location");
    await send(`${upload}&digest=${digestOf(bytes)}`, { method: "PUT", body: bytes });
    return { digest: digestOf(bytes), size: Buffer.byteLength(bytes) };
  }

  async function putManifest(name: string, tag: string | undefined, manifest: { mediaType: string }) {
    const [body, { mediaType }] = [JSON.stringify(manifest), manifest];
    await send(`${name}/manifests/${tag ?? digestOf(body)}`, {
      method: "PUT",
      headers: { "content-type": mediaType },
      body,
    });
    return { mediaType, digest: digestOf(body), size: Buffer.byteLength(body) };
  }

  async function putImage(name: string, tag: string | undefined, architecture: string, config: object) {
    const file = { architecture, os: "linux", author: randomUUID(), config, rootfs: { type: "layers", diff_ids: [] } };
    const blob = {
      mediaType: "application/vnd.oci.image.config.v1+json",
      ...(await putBlob(name, JSON.stringify(file))),
    };
    const manifest = { schemaVersion: 2, mediaType: MANIFEST, config: blob, layers: [] };
    return { ...(await putManifest(name, tag, manifest)), platform: { os: "linux", architecture } };
  }

  const imageOf = (name: string, tag: string, digest: string) => ({
    name,
    digest,
    tagged: `${host}/${name}:${tag}`,
    pinned: `${host}/${name}@${digest}`,
  });

  return {
    host,
    putBlob,
    putManifest,
    blob: async (name: string, digest: string) => (await send(`${name}/blobs/${digest}`)).text(),
    manifest: async (name: string, tag: string) =>
      JSON.parse(
        await (await send(`${name}/manifests/${tag}`, { headers: { accept: `${MANIFEST}, ${INDEX}` } })).text(),
      ),
    /** A new image, unlike any other. */
    push: async (name: string, tag = "v1", config = {}) =>
      imageOf(name, tag, (await putImage(name, tag, "amd64", config)).digest),
    async pushIndex(name: string) {
      const manifests = await Promise.all(
        ["arm64", "amd64"].map((one) => putImage(name, undefined, one, { User: one })),
      );
      const index = { schemaVersion: 2, mediaType: INDEX, manifests };
      const children = manifests.map(({ digest }) => imageOf(name, "v1", digest));
      return { ...imageOf(name, "v1", (await putManifest(name, "v1", index)).digest), children };
    },
    stop: () => (child.kill("SIGKILL"), ended),
  };
}

export type Registry = Awaited<ReturnType<typeof startRegistry>>;
export type Pushed = Awaited<ReturnType<Registry["push"]>>;

/** Another host for a registry. It keeps the requests, and `intercept` may take one over by returning true. */
export async function startFront({ host }: Pick<Registry, "host">) {
  const hooks: { intercept?: Parameters<typeof serve>[0] } = {};
  const front = await serve(async (request, response) => {
    if (await hooks.intercept?.(request, response)) return;
    const { method, headers } = request;
    const onward = forward(`http://${host}${request.url}`, { method, headers }, (reply) => {
      reply.pipe(response.writeHead(reply.statusCode ?? 500, reply.headers));
    });
    request.pipe(onward.on("error", () => response.destroy()));
  });
  return { ...front, hooks, nameOf: (image: string) => image.replace(host, front.host) };
}
