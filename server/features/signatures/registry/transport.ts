// One HTTP request to a registry, with its redirects. Sizes, times and addresses are all bounded here.
import { rootCertificates } from "node:tls";
import { Agent, type Dispatcher } from "undici";
import { KIB } from "../../../support/bytes.ts";
import { messageOf } from "../../../support/errors.ts";
import { textOf } from "../../../support/json.ts";
import { SECOND, withDeadline } from "../../../support/time.ts";
import { VERSION } from "../../../support/version.ts";
import { Rejected, Unreachable } from "../errors.ts";
import { Recent } from "../recent.ts";
import { checkedLookup, insideTheNetwork, isInternalLiteral, isLoopback, type Resolve } from "./addresses.ts";

/** A write has 4 s, and must be told in time which registry it waited for. */
export const PATIENCE = 3 * SECOND;

/** The work goes on after its write has given up, so that the next try finds the answer. */
const REQUEST_TIMEOUT = 10 * SECOND;
/** Enough that one slow answer does not turn away the same registry's other images. */
const REQUESTS_IN_SILENCE = 16;
const MOST_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

/** What the requests of one piece of work have in common. */
export interface Route {
  isNamed(url: URL): boolean;
  allowHttp: boolean;
  signal: AbortSignal;
  /** Told of every byte that is read. It throws once there are too many. */
  charge(bytes: number): void;
}

export interface Request {
  url: URL;
  method?: "GET" | "HEAD" | "POST";
  headers?: Record<string, string>;
  /** Sent to this URL's origin alone, as is the body. */
  authorization?: string;
  body?: string;
  mostBytes: number;
}

export interface Reply {
  status: number;
  header(name: string): string | undefined;
  /** Empty unless the status is 200. */
  body: Buffer;
  /** Whether another origin gave it. */
  isRedirected: boolean;
}

export const maySpeakHttp = (url: URL, route: Route) => route.isNamed(url) && (route.allowHttp || isLoopback(url));

export class Transport {
  /** Apart, so that a connection to a named host never serves a rule that does not name it. */
  readonly #agents: Record<"named" | "other", Agent>;
  /** By host: since when it has owed an answer and given none. */
  readonly #silences = new Recent<{ since: number; requests: number }>(1000);

  constructor(resolve: Resolve, caBundle?: string) {
    const ca = caBundle && [...rootCertificates, caBundle];
    const agent = (isNamed: boolean) =>
      new Agent({ connect: { ca, lookup: checkedLookup(resolve, isNamed), autoSelectFamily: true } });
    this.#agents = { named: agent(true), other: agent(false) };
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#agents).map((agent) => agent.destroy()));
  }

  /** For how many milliseconds the host has owed an answer and given none. */
  silenceOf(host: string): number {
    return performance.now() - (this.#silences.get(host)?.since ?? performance.now());
  }

  async send(request: Request, route: Route): Promise<Reply> {
    let { url } = request;
    for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
      const isRedirected = url.origin !== request.url.origin;
      const own = isRedirected ? { authorization: undefined, body: undefined } : {};
      const reply = await this.#sendOnce({ ...request, ...own, url }, route);
      const location = REDIRECTS.includes(reply.status) && reply.header("location");
      if (!location) return { ...reply, isRedirected };
      if (!URL.canParse(location, url.href)) throw new Rejected(`${url.host} redirects to what is not a URL`);
      url = new URL(location, url);
    }
    throw new Rejected(`${request.url.host} redirects over ${MOST_REDIRECTS} times`);
  }

  async #sendOnce({ url, method = "GET", authorization, mostBytes, ...request }: Request, route: Route) {
    const isNamed = route.isNamed(url);
    if (!isNamed && isInternalLiteral(url)) throw insideTheNetwork(url.host);
    if (url.protocol !== "https:" && !(url.protocol === "http:" && maySpeakHttp(url, route))) {
      throw new Rejected(`its registry leads to ${url.protocol}//${url.host}, which is not HTTPS`);
    }
    const headers = { "user-agent": `gatehouse/${VERSION}`, ...request.headers, authorization };
    const options = { origin: url.origin, path: url.pathname + url.search, method, headers, body: request.body };
    try {
      return await withDeadline(REQUEST_TIMEOUT, route.signal, async (signal) => {
        const open = () => this.#agents[isNamed ? "named" : "other"].request({ ...options, signal });
        const response = await this.#unlessSilent(url.host, open);
        const header = (name: string) => textOf([response.headers[name]].flat()[0]);
        return { status: response.statusCode, header, body: await read(response, url, mostBytes, route) };
      });
    } catch (error) {
      if (error instanceof Rejected || error instanceof Unreachable) throw error;
      const cause = error instanceof AggregateError ? error.errors[0] : error;
      throw new Unreachable(`${url.host} cannot be reached: ${messageOf(cause).split("\n")[0]}`, { cause });
    }
  }

  /** A host that hangs is sent few requests at a time. Writes that waited for it would fill the API server's seats. */
  async #unlessSilent<T>(host: string, open: () => Promise<T>): Promise<T> {
    const silence = this.#silences.get(host) ?? { since: performance.now(), requests: 0 };
    if (silence.requests >= REQUESTS_IN_SILENCE && this.silenceOf(host) > PATIENCE)
      throw new Unreachable(`${host} does not answer`);
    this.#silences.set(host, silence);
    silence.requests++;
    try {
      const response = await open();
      this.#silences.delete(host);
      return response;
    } finally {
      if (--silence.requests === 0 && this.#silences.get(host) === silence) this.#silences.delete(host);
    }
  }
}

async function read({ statusCode, body }: Dispatcher.ResponseData, url: URL, mostBytes: number, route: Route) {
  if (statusCode !== 200) return body.dump({ limit: 64 * KIB }).then(() => Buffer.alloc(0));
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > mostBytes) throw new Rejected(`an answer of ${url.host} is larger than ${mostBytes / KIB} KiB`);
    route.charge(chunk.length);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
