// Durations as Go reads and writes them, in nanoseconds.
import { CelError } from "../../../cel/errors.ts";
import { parseDuration as parseOrFail } from "../../../cel/libraries/time.ts";
import { SECOND } from "../../../cel/values/time.ts";

/** Most text that is compared is no duration, and this tells so without an error. */
const LIKELY = /^[-+]?(?:0$|[\d.][\d.nuµμmsh]{0,200}[smh]$)/;

export function parseDuration(text: string): bigint | undefined {
  try {
    return LIKELY.test(text) ? parseOrFail(text).nanos : undefined;
  } catch (error) {
    if (error instanceof CelError) return undefined;
    throw error;
  }
}

export const secondsOf = (nanos: bigint) => Number(nanos / SECOND) + Number(nanos % SECOND) / 1e9;

/** Such as `1h0m30s` or `1.5ms`. */
export function formatDuration(nanos: bigint): string {
  if (nanos < 0n) return `-${formatDuration(-nanos)}`;
  if (nanos === 0n) return "0s";
  if (nanos < 1000n) return `${nanos}ns`;
  if (nanos < 1_000_000n) return `${decimal(nanos, 3)}µs`;
  if (nanos < SECOND) return `${decimal(nanos, 6)}ms`;
  const minutes = nanos / (60n * SECOND);
  const seconds = `${decimal(nanos % (60n * SECOND), 9)}s`;
  return `${minutes >= 60n ? `${minutes / 60n}h` : ""}${minutes > 0n ? `${minutes % 60n}m` : ""}${seconds}`;
}

function decimal(amount: bigint, places: number): string {
  const digits = String(amount).padStart(places + 1, "0");
  return digits.slice(0, -places) + `.${digits.slice(-places)}`.replace(/\.?0*$/, "");
}
