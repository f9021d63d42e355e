/**
 * Each check gives why it fails, or undefined. This gives undefined as soon as enough have passed, so that a verified
 * attestor never waits for another's registry. It rejects only if the checks that rejected could have made enough.
 */
export function quorum(needed: number, checks: readonly Promise<string | undefined>[]): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    let passed = 0;
    const counted = checks.map(async (check) => {
      const fault = await check;
      if (fault === undefined && ++passed >= needed) resolve(undefined);
      return fault;
    });
    void Promise.allSettled(counted).then((results) => {
      const errors = results.flatMap((result) => (result.status === "rejected" ? [result.reason as Error] : []));
      const faults = results.flatMap((result) => (result.status === "fulfilled" && result.value) || []);
      if (passed >= needed) resolve(undefined);
      else if (passed + errors.length >= needed) reject(errors[0]);
      else resolve([...new Set(faults)].join("; and ") || `it needs ${needed} attestors, and has ${checks.length}`);
    });
  });
}

/** The first check's fault. One that rejects hides none, or a rule that fails open would admit what is known to be wrong. */
export async function firstFault(checks: readonly Promise<string | undefined>[]): Promise<string | undefined> {
  const results = await Promise.allSettled(checks);
  for (const result of results) if (result.status === "fulfilled" && result.value) return result.value;
  for (const result of results) if (result.status === "rejected") throw result.reason;
  return undefined;
}
