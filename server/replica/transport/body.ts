import type { IncomingMessage } from "node:http";
import { MalformedReview } from "../../kube/admission-review.ts";
import { MIB } from "../../support/bytes.ts";
import { messageOf } from "../../support/errors.ts";
import { parseSharingEmptyItems } from "./empty-items.ts";
import { HttpError } from "./http-error.ts";
import { bufferFor, collectWhileReading, takeText } from "./huge-body.ts";
import { FEW_VALUES } from "./turns.ts";

/** An update of a 3 MiB object that is all `<` escapes to about 27 MiB. */
export const BODY_LIMIT = 32 * MIB;

/**
 * Only escapes in strings make a review large: the API server accepts 3 MiB, which cannot hold this many values.
 * 32 MiB of `{},` would take 600 MiB to parse.
 */
const MOST_VALUES = 3 * MIB;

/** With fewer, even a body that is all `{}` takes under 25 MiB to parse. */
const MANY_VALUES = 500_000;

const tooLarge = () => new HttpError(413, `the body is over the limit of ${BODY_LIMIT / MIB} MiB`);

/** The most bytes that a call's body can have. The API server always says how many. */
export function declaredLength({ headers }: IncomingMessage): number {
  const bytes = Number(headers["content-length"] ?? BODY_LIMIT);
  if (bytes > BODY_LIMIT) throw tooLarge();
  return bytes;
}

export function readBody(call: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let body: Buffer | undefined;
    let bytes = 0;
    call.on("data", (chunk: Buffer) => {
      const start = bytes;
      if ((bytes += chunk.length) > BODY_LIMIT) return reject(tooLarge());
      const length = declaredLength(call);
      // Joining the chunks at the end would hold a large body twice.
      if (chunk.length === length) body = chunk;
      else chunk.copy((body ??= bufferFor(length)), start);
      collectWhileReading(start, bytes);
    });
    call.on("end", () => resolve(body?.subarray(0, bytes) ?? Buffer.alloc(0)));
    call.on("error", () => reject(new HttpError(400, "the connection closed before the body had arrived")));
  });
}

/** About how many values a body holds, and never fewer. It throws if no API server could have sent so many. */
export function valuesIn(body: Buffer): number {
  const values = body.length <= FEW_VALUES ? body.length : punctuationIn(body);
  if (values > MOST_VALUES) throw new HttpError(413, "the body holds more values than an API server can send");
  return values;
}

/** JSON.parse keeps `__proto__` as an ordinary key, which it is in a ConfigMap. fastify's parser would refuse it. */
export function parseBody(body: Buffer, values = 0): unknown {
  try {
    return values > MANY_VALUES ? parseSharingEmptyItems(body) : JSON.parse(takeText(body));
  } catch (error) {
    throw new MalformedReview(`the body is not JSON: ${messageOf(error)}`);
  }
}

const [COMMA, BRACKET, BRACE] = Buffer.from(",[{");

function punctuationIn(body: Buffer): number {
  let count = 0;
  for (let index = 0; index < body.length; index++) {
    const byte = body[index];
    if (byte === COMMA || byte === BRACKET || byte === BRACE) count++;
  }
  return count;
}
