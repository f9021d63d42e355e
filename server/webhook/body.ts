import { MalformedReview } from "../admission/review.ts";
import { messageOf } from "../support/errors.ts";

export const MIB = 2 ** 20;

/** An update of a 3 MiB object that is all `<` escapes to about 27 MiB. */
export const BODY_LIMIT = 32 * MIB;

/**
 * Only escapes in strings make a review large: the API server accepts 3 MiB, which cannot hold this many values.
 * 32 MiB of `{},` would take 600 MiB to parse.
 */
const MOST_VALUES = 3 * MIB;

export class TooLarge extends Error {
  readonly statusCode = 413;
}

/** JSON.parse keeps `__proto__` as an ordinary key, which it is in a ConfigMap. fastify's parser would refuse it. */
export function parseBody(body: Buffer): unknown {
  if (body.length > MOST_VALUES && punctuationIn(body) > MOST_VALUES) {
    throw new TooLarge("the body holds more values than an API server can send");
  }
  try {
    return JSON.parse(body.toString());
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
