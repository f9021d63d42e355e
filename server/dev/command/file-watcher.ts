import { readFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { pause } from "../../support/time.ts";

/** Longer than an editor takes between emptying a file and filling it, and too short to notice. */
const POLL_INTERVAL = 200;

/** Notices saves by comparing contents, which works however an editor replaces a file, and on any file system. */
export class FileWatcher {
  /** What each file held when it was last acted on; undefined for one that was missing. */
  readonly #seen = new Map<string, string | undefined>();

  /** Follows these files too, from their present contents. */
  async follow(files: string[]): Promise<void> {
    for (const file of files) if (!this.#seen.has(file)) this.#seen.set(file, await contentOf(file));
  }

  /** Resolves to the files that have changed, once they have come to rest, or to none when the signal aborts. */
  async next(signal: AbortSignal): Promise<string[]> {
    for (let previous = this.#seen; !signal.aborted; await pause(POLL_INTERVAL, signal)) {
      const current = new Map<string, string | undefined>();
      for (const file of this.#seen.keys()) current.set(file, await contentOf(file));
      const changed = [...current.keys()].filter((file) => current.get(file) !== this.#seen.get(file));
      if (changed.length > 0 && isDeepStrictEqual(current, previous)) {
        for (const [file, content] of current) this.#seen.set(file, content);
        return changed;
      }
      previous = current;
    }
    return [];
  }
}

const contentOf = (file: string) => readFile(file, "utf8").catch(() => undefined);
