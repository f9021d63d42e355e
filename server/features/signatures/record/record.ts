// The record of verified digests: one Secret in Gatehouse's own namespace, where no tenant can write.
import { gunzipSync, gzipSync } from "node:zlib";
import type { V1Secret } from "@kubernetes/client-node";
import { z } from "zod";
import type { Installation } from "../../../config/installation.ts";
import { KIB, MIB } from "../../../support/bytes.ts";
import { groupBy } from "../../../support/collections.ts";

/** Where the leader asks a replica what it has learnt. */
export const NEWS_PATH = "/verified-images";

export const recordRef = ({ name, namespace }: Installation) => ({ namespace, name: `${name}-verified-images` });

const DATA_KEY = "entries.json.gz";

/** A Secret holds 1 MiB. */
const MOST_PACKED = 900 * KIB;
const MOST_UNPACKED = 8 * MIB;
export const MOST_ENTRIES = 10_000;
const MOST_OF_A_TENANT = 100;

/** Larger attestations stay in the memory of the replica that verified them. */
export const largestEntryOf = ({ tenant }: Entry) => (tenant ? 4 : 64) * KIB;

export const entriesSchema = z.array(
  z.object({
    /** A trust's hash and an image's digest, or an image's tag. */
    key: z.string(),
    /** When the registry said so, in milliseconds since 1970. */
    at: z.number(),
    digest: z.string(),
    /** Absent for a tag, and null once the signature is gone from its registry. */
    statements: z.array(z.record(z.string(), z.unknown())).nullable().optional(),
    /** The namespace whose policy asked. */
    tenant: z.string().optional(),
  }),
);

export type Entry = z.output<typeof entriesSchema>[number];

/** A record that cannot be read is an empty one, and the leader writes it anew. */
export function entriesIn(secret: V1Secret | undefined): Entry[] {
  try {
    const packed = Buffer.from(secret?.data?.[DATA_KEY] ?? "", "base64");
    return entriesSchema.parse(JSON.parse(gunzipSync(packed, { maxOutputLength: MOST_UNPACKED }).toString()));
  } catch {
    return [];
  }
}

/**
 * The newest for each key that has not expired. Those that are dropped first, if room is short, come last: tenants',
 * attestations, and the oldest of whichever registry has the most.
 */
export function merged(entries: readonly Entry[], oldest: number): Entry[] {
  const inOrder = entries.filter(({ at }) => at > oldest).toSorted((a, b) => a.at - b.at);
  const newest = [...new Map(inOrder.map((entry) => [entry.key, entry])).values()].toSorted((a, b) => b.at - a.at);
  const shares = groupBy(newest, ({ tenant, key }) => tenant ?? / [^/]*\//.exec(key)?.[0] ?? "");
  const rank = ({ tenant, statements }: Entry) => (tenant ? 2 : 0) + (statements?.length ? 1 : 0);
  return [...shares.values()]
    .flatMap((share) => share.map((entry, place) => ({ entry, place })))
    .filter(({ entry, place }) => !entry.tenant || place < MOST_OF_A_TENANT)
    .toSorted((a, b) => rank(a.entry) - rank(b.entry) || a.place - b.place)
    .slice(0, MOST_ENTRIES)
    .map(({ entry }) => entry);
}

/** A Secret's data with as many of the first entries as fit. */
export function dataWith(entries: readonly Entry[]): Record<string, string> {
  const json = Buffer.from(JSON.stringify(entries));
  const packed = json.length <= MOST_UNPACKED ? gzipSync(json) : undefined;
  if (packed && packed.length <= MOST_PACKED) return { [DATA_KEY]: packed.toString("base64") };
  return dataWith(entries.slice(0, Math.floor(entries.length * 0.8)));
}
