// Reads one repository of a registry, for one piece of work.
import { createHash } from "node:crypto";
import { MIB } from "../../../support/bytes.ts";
import { fieldsOf, jsonIn, listOf, textOf, type Fields } from "../../../support/json.ts";
import { MINUTE } from "../../../support/time.ts";
import { Rejected, Unreachable } from "../errors.ts";
import type { Recent } from "../recent.ts";
import { apiHostOf, DIGEST, type Reference } from "../reference.ts";
import { authorize, isPassing } from "./authorize.ts";
import type { Login } from "./credentials.ts";
import { maySpeakHttp, type Reply, type Request, type Route, type Transport } from "./transport.ts";

const ACCEPT = [
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.docker.distribution.manifest.v2+json",
].join(", ");

const MANIFEST = { headers: { accept: ACCEPT }, mostBytes: 4 * MIB };
const MOST_LOGINS = 4;
const MOST_PAGES = 5;

/** How a repository was last reached. A token that has expired is answered with a new challenge. */
export interface Entrance {
  protocol: string;
  authorization?: string;
  until: number;
}

export interface Surroundings {
  transport: Transport;
  route: Route;
  logins(): Promise<Login[]>;
  entrances: Recent<Entrance>;
  /** The requests under way, so that several attestors read an image's signatures once. */
  pending: Map<string, Promise<Reply>>;
  /** Equal for those who have the same credentials and may reach the same hosts. */
  accessKey: string;
}

export const sha256 = (bytes: Buffer | string) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

export class Repository {
  readonly #reference: Reference;
  readonly #around: Surroundings;
  readonly #key: string;

  constructor(reference: Reference, around: Surroundings) {
    this.#reference = reference;
    this.#around = around;
    this.#key = `${around.accessKey} ${reference.repository}`;
  }

  /** By HEAD, which Docker Hub does not count as a pull. */
  async digestOf(tag: string): Promise<string> {
    const reply = await this.#ask(`manifests/${tag}`, { ...MANIFEST, method: "HEAD" });
    const told = reply?.header("docker-content-digest") ?? "";
    const digest = reply && (DIGEST.test(told) ? told : (await this.manifest(tag))?.digest);
    if (!digest) throw new Rejected(`${this.#reference.host} has no such image`);
    return digest;
  }

  async manifest(tagOrDigest: string): Promise<{ digest: string; manifest: Fields } | undefined> {
    const reply = await this.#ask(`manifests/${tagOrDigest}`, MANIFEST);
    if (!reply) return undefined;
    if (DIGEST.test(tagOrDigest)) this.#checkDigest(reply.body, tagOrDigest);
    return { digest: sha256(reply.body), manifest: jsonIn(reply.body) };
  }

  /** The manifest that an index lists. */
  async child(descriptor: Fields): Promise<Fields | undefined> {
    return (await this.manifest(this.#digestIn(descriptor)))?.manifest;
  }

  async blob(descriptor: Fields, mostBytes: number): Promise<Buffer> {
    const digest = this.#digestIn(descriptor);
    const reply = await this.#ask(`blobs/${digest}`, { mostBytes });
    if (!reply) throw new Rejected(`${this.#reference.host} lacks the blob ${digest}`);
    this.#checkDigest(reply.body, digest);
    return reply.body;
  }

  /** What is attached to an image: by the referrers API, or by the tag that stands in for it. */
  async referrers(digest: string): Promise<Fields[]> {
    const listedIn = (index?: Fields) => listOf(index?.["manifests"]).map(fieldsOf);
    const path = `referrers/${digest}`;
    let page = await this.#ask(path, MANIFEST, [400, 403, 404, 405, 406]);
    if (!page) return listedIn((await this.manifest(digest.replace(":", "-")))?.manifest);
    const pages = [];
    while (page) {
      pages.push(listedIn(jsonIn(page.body)));
      const next: string | undefined = /<[^>?]*(\?[^>]*)>;\s*rel="?next/.exec(page.header("link") ?? "")?.[1];
      page = next && pages.length < MOST_PAGES ? await this.#ask(path + next, MANIFEST) : undefined;
    }
    return pages.flat();
  }

  #digestIn({ digest }: Fields): string {
    if (DIGEST.test(textOf(digest) ?? "")) return digest as string;
    throw new Rejected(`${this.#reference.host} lists something with no SHA-256 digest`);
  }

  #checkDigest(bytes: Buffer, digest: string): void {
    if (sha256(bytes) !== digest)
      throw new Rejected(`what ${this.#reference.host} gives as ${digest} has another digest`);
  }

  /** Undefined if the registry has no such thing. */
  async #ask(path: string, request: Omit<Request, "url">, absent = [404]): Promise<Reply | undefined> {
    const { pending } = this.#around;
    const key = `${this.#key} ${request.method} ${path}`;
    const asking = pending.get(key) ?? this.#enter(path, request).finally(() => pending.delete(key));
    pending.set(key, asking);
    const reply = await asking;
    const { status } = reply;
    const said = `${this.#reference.host} answered ${status}`;
    if (status === 200) return reply;
    if (absent.includes(status)) return undefined;
    if (isPassing(status)) throw new Unreachable(said);
    throw new Rejected(status === 401 || status === 403 ? `${said}: it takes none of the credentials at hand` : said);
  }

  async #enter(path: string, request: Omit<Request, "url">): Promise<Reply> {
    const { transport, route, entrances } = this.#around;
    const { path: name } = this.#reference;
    const urlWith = (protocol: string) => new URL(`${protocol}//${apiHostOf(this.#reference)}/v2/${name}/${path}`);
    const known = entrances.get(this.#key);
    const entrance: Entrance =
      known && known.until > Date.now() ? { ...known } : { protocol: "https:", until: Date.now() + MINUTE };
    const send = () => transport.send({ ...request, ...entrance, url: urlWith(entrance.protocol) }, route);

    let reply = await send().catch((error: unknown) => {
      if (entrance.protocol === "http:" || !isPlainHttp(error) || !maySpeakHttp(urlWith("http:"), route)) throw error;
      entrance.protocol = "http:";
      return send();
    });
    if (reply.status === 401 && !reply.isRedirected) {
      const challenge = {
        header: reply.header("www-authenticate") ?? "",
        registry: urlWith(entrance.protocol),
        path: name,
      };
      for (const login of [...(await this.#around.logins()).slice(0, MOST_LOGINS), undefined]) {
        const authorization = await authorize(challenge, login, transport, route);
        if (!authorization) continue;
        entrance.authorization = authorization;
        reply = await send();
        if (reply.status !== 401 && reply.status !== 403) break;
      }
    }
    if (reply.status === 200 || reply.status === 404) entrances.set(this.#key, entrance);
    return reply;
  }
}

/** Anything but a certificate that fails, since plain HTTP must not be the way around that. */
const isPlainHttp = (error: unknown) =>
  error instanceof Unreachable &&
  /^(ERR_SSL_|EPROTO|ECONNRE|UND_ERR_SOCKET)/.test(String(fieldsOf(error.cause)["code"]));
