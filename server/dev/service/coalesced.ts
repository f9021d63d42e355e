/** Wraps a task that brings something up to date. Calls made while it runs share one more run after it. */
export function coalesced(task: () => Promise<void>): () => Promise<void> {
  let last = Promise.resolve();
  let queued: Promise<void> | undefined;
  const run = () => {
    queued = undefined;
    return task();
  };
  return () => (queued ??= last = last.then(run, run));
}
