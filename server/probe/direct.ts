// Probes that go straight to one Gatehouse replica. Each throws a ProbeError, which carries the diagnosis.
import { randomUUID } from "node:crypto";
import pMap from "p-map";
import { z } from "zod";
import { CHANGES_PATH, ENTRIES_PATH, type Advertisement, type Entry } from "../entries/entry.ts";
import { evidenceIn, probeReview, type Evidence } from "../entries/evidence.ts";
import { Connections, exchange, PER_SERVER, servedCertificate, type Target } from "./connection.ts";
import { ProbeError } from "./diagnosis.ts";
import { parseReply, responseIn } from "./reply.ts";

export { ProbeError, servedCertificate, type Target };

// Loose, so that a newer replica's fields reach the registration.
const entrySchema = z.looseObject({
  name: z.string(),
  phase: z.enum(["mutate", "validate"]),
  path: z.string(),
  rules: z.array(z.string()),
  webhook: z.looseObject({}),
  probe: z.looseObject({ resource: z.looseObject({}), operation: z.string(), object: z.looseObject({}) }),
});

const advertisementSchema = z.looseObject({
  replica: z.string(),
  ruleSet: z.string(),
  entries: z.array(entrySchema),
  degraded: z.array(z.looseObject({ rule: z.string(), reason: z.string() })).optional(),
  enforcing: z.array(z.string()).optional(),
  revisions: z.array(z.looseObject({ id: z.string(), generation: z.number(), rules: z.array(z.string()) })).optional(),
  version: z.string().optional(),
});

export async function fetchAdvertisement(target: Target, signal?: AbortSignal): Promise<Advertisement> {
  const reply = await exchange(target, ENTRIES_PATH, undefined, signal);
  parseReply(advertisementSchema, reply, "a list of entries");
  return reply as Advertisement;
}

/** Resolves once the replica's rules are no longer those of that version. */
export async function awaitChange(target: Target, version: string, signal: AbortSignal): Promise<void> {
  await exchange(target, `${CHANGES_PATH}?since=${encodeURIComponent(version)}`, undefined, signal);
}

/** Has the replica run one entry's probe. Whether it admits the probe object does not matter. */
export async function probeEntry(target: Target, entry: Entry, signal?: AbortSignal): Promise<Evidence> {
  const nonce = randomUUID();
  const review = probeReview(entry.probe, nonce);
  const { warnings, status } = responseIn(await exchange(target, entry.path, review, signal), review, entry.phase);
  const evidence = evidenceIn(warnings ?? [], nonce).find(({ path }) => path === entry.path);
  if (evidence) return evidence;
  const said = status?.message ?? warnings?.join("; ");
  throw new ProbeError("no-evidence", `${entry.path} answered without evidence${said ? `: ${said}` : ""}`);
}

/** Probes every entry over a few shared connections, and throws the first failure. */
export async function probeEntries(target: Target, entries: readonly Entry[], signal?: AbortSignal): Promise<void> {
  const connections = new Connections({ keepAlive: true });
  try {
    await pMap(entries, (entry) => probeEntry({ ...target, connections }, entry, signal), PER_SERVER);
  } finally {
    connections.destroy();
  }
}
