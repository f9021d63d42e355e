// With its defaults and the stored object, a write of 3 MiB can be a review of 25. Left to the garbage collector, that
// would be in memory four times at once: as chunks, as a buffer, as text and as objects.
/// <reference lib="es2024.arraybuffer" />
import { MIB } from "../../support/bytes.ts";
import { collectGarbage } from "../../support/garbage.ts";

const STEP = 4 * MIB;
const HUGE = 2 * STEP;

/** Pages that are never written take no memory. Those of a resizable buffer can also be given back at once. */
export function bufferFor(length: number): Buffer {
  return length > HUGE ? Buffer.from(new ArrayBuffer(length, { maxByteLength: length })) : Buffer.allocUnsafe(length);
}

/** Frees the chunks that have been copied, and once a body proves huge, what the last one left behind. */
export function collectWhileReading(bytesBefore: number, bytesNow: number): void {
  const passed = bytesNow - (bytesNow % STEP);
  if (passed > bytesBefore) collectGarbage(passed === HUGE ? "all" : "young");
}

/** The body as text. A huge body is empty afterwards. */
export function takeText(body: Buffer): string {
  const text = body.toString();
  if (body.length > HUGE && body.buffer instanceof ArrayBuffer && body.buffer.resizable) body.buffer.resize(0);
  return text;
}
