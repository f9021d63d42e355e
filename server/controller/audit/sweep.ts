import { isDefaultRole } from "../../audit/default-roles.ts";
import { OwnerFaults, ownersFirst } from "../../audit/owner-references.ts";
import { MOST_OBJECTS } from "../../audit/protocol.ts";
import { hasStatus, type KubeClient } from "../../kube/client.ts";
import { resourceName, type RawObject, type Resource } from "../../kube/object.ts";
import { storedPages } from "../../kube/stored.ts";
import { KIB } from "../../support/bytes.ts";
import { messageOf } from "../../support/errors.ts";
import { NoReplicaError, type Ask } from "./replicas.ts";
import { Results, resultsOf, type Result } from "./results.ts";

/** Small enough that parsing a call holds up admission for a millisecond or two. A larger object goes alone. */
const BATCH_BYTES = 200 * KIB;

/** Each costs a few seconds of retries, so a kind that fails this many is left for the next audit. */
const MOST_FAILED_BATCHES = 3;

export interface Sweep {
  objects: number;
  results: Results;
  /** The kinds that the controller may not list. */
  forbidden: string[];
  /** The kinds of which some objects were not judged, each with the last error. */
  failed: Map<string, string>;
}

/** Lists every audited kind a page at a time, and has the replicas judge it. It throws only if none of them can. */
export async function sweep(
  client: KubeClient,
  ask: Ask,
  signal: AbortSignal,
  customKinds: readonly string[] = [],
): Promise<Sweep> {
  const found: Sweep = { objects: 0, results: new Results(), forbidden: [], failed: new Map() };
  const owners = new OwnerFaults(customKinds);

  async function judge(kind: Resource, objects: RawObject[]): Promise<void> {
    const { judgements, headings = [] } = await ask({ kind, objects });
    for (const [rule, heading] of headings) found.results.headings.set(rule, heading);
    for (const [index, object] of objects.entries()) {
      const judgement = judgements[index];
      if (!judgement) throw new Error("the replica left out some objects");
      found.results.add(object, owners.own(object, resultsOf(judgement), keyOf));
      found.results.addPasses(object, owners.ownPasses(object, judgement.passed));
      found.objects++;
    }
  }

  function fail(kind: Resource, error: unknown): void {
    if (signal.aborted || error instanceof NoReplicaError) throw error;
    if (hasStatus(error, 403)) found.forbidden.push(resourceName(kind));
    else found.failed.set(resourceName(kind), messageOf(error));
  }

  async function audit(kind: Resource): Promise<void> {
    let failures = 0;
    for await (const page of storedPages(client, kind, { signal })) {
      for (const objects of batchesOf(page.filter((object) => !isDefaultRole(object)))) {
        await judge(kind, objects).catch((error: unknown) => {
          if (++failures === MOST_FAILED_BATCHES) throw error;
          fail(kind, error);
        });
      }
    }
  }

  for (const kind of ownersFirst((await ask({})).kinds)) await audit(kind).catch((error) => fail(kind, error));
  return found;
}

/** Without the field, which has another path in each kind. */
function keyOf({ rule, code, outcome }: Result): string {
  return `${rule}/${code}/${outcome}`;
}

function* batchesOf(objects: RawObject[]): Generator<RawObject[]> {
  let batch: RawObject[] = [];
  let bytes = 0;
  for (const object of objects) {
    const size = JSON.stringify(object).length;
    if (batch.length === MOST_OBJECTS || (batch.length > 0 && bytes + size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(object);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}
