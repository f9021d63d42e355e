import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { Pool } from "undici";
import { pause, SECOND } from "../../../server/support/time.ts";
import { SERVER_NAME } from "../../../test/names.ts";
import { routeReview } from "../../../test/review-fixtures.ts";
import type { Server } from "./servers.ts";
import type { Stage } from "./stage.ts";

/** An API server's default limits on requests in flight, for reads and writes together. */
const CONNECTIONS = 600;
const TIMEOUT = 5 * SECOND;

/** Node encrypts all that it is given in one step, which for fifty large bodies would stall this process. */
const PIECE = 64 * 1024;

function* piecesOf(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length; start += PIECE) yield bytes.subarray(start, start + PIECE);
}

/** A review's bytes on either side of its uid. Each call has a uid of its own, or a replica takes it for a retry. */
interface Template {
  head: Buffer;
  tail: Buffer;
}

export type Outcome = "right" | "handedOff" | "wrong" | "lost";
export type Outcomes = Record<Outcome, number>;

/** Calls a replica as an API server would, and checks each reply. */
export class Caller {
  readonly outcomes: Outcomes = { right: 0, handedOff: 0, wrong: 0, lost: 0 };
  readonly #pool: Pool;
  readonly #path: string;
  readonly #bodies: Record<"allowed" | "refused", Template>;
  #calls = 0;

  /** One review in ten must be refused. `padding` makes each that many bytes longer. */
  constructor({ url }: Server, { pem, tenants: [owner] }: Stage, padding = 0) {
    const { origin, pathname, search } = new URL(url);
    this.#pool = new Pool(origin, { connections: CONNECTIONS, connect: { ca: pem.ca, servername: SERVER_NAME } });
    this.#path = pathname + search;
    const bodyFrom = (namespace: string) => {
      const review = routeReview(namespace, `www.${owner?.domain}`);
      Object.assign(review.request.object.metadata, { annotations: { padding: "x".repeat(padding) } });
      const [head = "", tail = ""] = JSON.stringify(review).split(review.request.uid);
      return { head: Buffer.from(head), tail: Buffer.from(tail) };
    };
    this.#bodies = { allowed: bodyFrom(owner?.namespace ?? ""), refused: bodyFrom("stranger") };
  }

  async call(): Promise<Outcome> {
    const outcome = await this.#send(this.#calls++ % 10 !== 9).catch(() => "lost" as const);
    this.outcomes[outcome]++;
    return outcome;
  }

  /** Makes calls at this rate whatever the answers. One that finds every connection busy is lost. */
  async offer(rate: number, seconds: number): Promise<void> {
    const startedAt = performance.now();
    for (let offered = 0; offered < rate * seconds; await pause(2)) {
      for (const due = (rate * (performance.now() - startedAt)) / SECOND; offered < due; offered++) {
        if (this.#pool.stats.size < CONNECTIONS) void this.call();
        else this.outcomes.lost++;
      }
    }
  }

  /** Hangs up on the calls that are open. */
  close(): Promise<void> {
    return this.#pool.destroy();
  }

  async #send(allowed: boolean): Promise<Outcome> {
    const { head, tail } = this.#bodies[allowed ? "allowed" : "refused"];
    const uid = randomUUID();
    const pieces = [head, Buffer.from(uid), ...piecesOf(tail)];
    const length = head.length + uid.length + tail.length;
    const { statusCode, headers, body } = await this.#pool.request({
      method: "POST",
      path: this.#path,
      headers: { "content-type": "application/json", "content-length": `${length}`, host: SERVER_NAME },
      body: length > PIECE ? Readable.from(pieces) : Buffer.concat(pieces),
      headersTimeout: TIMEOUT,
    });
    const text = await body.text();
    if (statusCode === 503 && headers["retry-after"] === "0") return "handedOff";
    return statusCode === 200 && text.includes(`"uid":"${uid}","allowed":${allowed}`) ? "right" : "wrong";
  }
}
