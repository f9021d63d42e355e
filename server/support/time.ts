import { setTimeout } from "node:timers/promises";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };

/** Node fires a longer timer at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

export const DURATION = /^(\d+(\.\d+)?(ms|s|m|h|d))+$/;

/** Milliseconds in "500ms", "90s", "1h30m" or "30d"; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  if (!DURATION.test(text)) return undefined;
  let total = 0;
  for (const [, amount, unit = ""] of text.matchAll(/([\d.]+)([a-z]+)/g)) total += Number(amount) * (UNITS[unit] ?? 0);
  return Math.round(total);
}

/** Waits that long, or until the signal aborts. It never rejects. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(Math.min(ms, LONGEST_TIMER), undefined, { signal }).catch(() => {});
}

/** Resolves when the signal aborts. */
export function aborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(), { once: true }));
}

/** The work's result, or a rejection as soon as the signal aborts, whether or not the work heeds it. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(signal?.reason);
    if (signal?.aborted) giveUp();
    signal?.addEventListener("abort", giveUp, { once: true });
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", giveUp));
  });
}

/**
 * Runs `work` with a signal that aborts after `ms` or with `parent`.
 * AbortSignal.any would be shorter, but on Node 20 it leaks, and loses timeouts to the garbage collector.
 */
export async function withDeadline<T>(
  ms: number,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  parent?.throwIfAborted();
  const controller = new AbortController();
  const follow = () => controller.abort(parent?.reason);
  const expire = () => controller.abort(new DOMException(`no answer within ${Math.round(ms)} ms`, "TimeoutError"));
  const timer = globalThis.setTimeout(expire, Math.min(ms, LONGEST_TIMER));
  parent?.addEventListener("abort", follow, { once: true });
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener("abort", follow);
  }
}

/** Doubles from `first` to `longest`. The jitter keeps those who failed together from returning together. */
export function backoff(failures: number, first: number, longest: number): number {
  return Math.min(longest, first * 2 ** failures) * (0.5 + Math.random() / 2);
}
