// The deliberate differences from Kyverno. Each has the name that docs/classic-policies.md lists it under.
import { isDeepStrictEqual } from "node:util";
import { templatePathOf } from "../../../server/features/policies/classic/template.ts";
import { servedAmong } from "../../../server/features/policies/offline/served.ts";
import { hasStatus, type KubeClient } from "../../../server/kube/client.ts";
import { isKind, type RawObject } from "../../../server/kube/object.ts";
import { isFields, valueAt } from "../../../server/support/json.ts";
import type { Difference } from "./differences.ts";
import type { Pair } from "./pairs.ts";

type Excuse = (difference: Difference, pair: Pair, client: KubeClient) => boolean | Promise<boolean>;

export const EXCUSES: Record<string, Excuse> = {
  "A cluster-scoped object in a test"({ about, ours, theirs }) {
    if (about !== "object" || (ours as RawObject).metadata?.namespace) return false;
    const { namespace, ...metadata } = (theirs as RawObject).metadata ?? {};
    return namespace === "default" && isDeepStrictEqual(ours, { ...(theirs as RawObject), metadata });
  },

  "A mutating rule that fails, under `failurePolicy: Ignore`"(
    { about, theirs },
    { ours: { judgements }, theirs: { results } },
  ) {
    const failed = judgements.filter(({ rule, judgement }) => rule.phase === "mutate" && judgement.result === "error");
    const bothFailed = failed.filter(({ rule }) =>
      results.some((one) => one.rule === rule.name && one.result === "error"),
    );
    return bothFailed.some(
      ({ policy }) => about === "object" || (about.startsWith(`${policy.name}/`) && theirs === "skip"),
    );
  },

  "A variable in `patchesJson6902`": (_, { theirs }) =>
    theirs.results.some(({ message }) => message?.includes("failed to convert patchesJSON6902 to JSON")),

  "A workload with no template, or a template with no `metadata`"({ theirMessage = "" }, { ours: { resource } }) {
    const path = templatePathOf(resource) ?? [];
    if (path.length === 0 || valueAt(resource, [...path, "metadata"])) return false;
    return !isFields(valueAt(resource, path)) || /key:? "?metadata|metadata\/$/.test(theirMessage);
  },

  async "A field that a built-in kind lacks, or one of the wrong type"(_, { original, ours: { resource } }, client) {
    // The API server reads these nulls as empty strings, so no webhook sees one.
    if (Object.values({ ...resource.metadata?.labels, ...resource.metadata?.annotations }).includes(null!)) return true;
    const refusal = await refusalOf(resource, client);
    return hasStatus(refusal, 400) && String(refusal) !== String(await refusalOf(original, client));
  },

  async "An item with no merge key"(_, { ours: { judgements, resource } }, client) {
    if (!judgements.some(({ rule }) => rule.phase === "mutate")) return false;
    return /\]\.(name|mountPath|containerPort): Required/.test(String(await refusalOf(resource, client)));
  },
};

/** What an API server with no policy says against an object of a built-in kind. */
async function refusalOf(object: RawObject, client: KubeClient): Promise<unknown> {
  const resource = servedAmong([]).find((kind) => isKind(object, kind));
  if (!resource) return undefined;
  const metadata = { ...object.metadata, uid: undefined, namespace: resource.namespaced ? "default" : undefined };
  // An older version that is no longer served is judged as the present one.
  const { apiVersion: _, ...fields } = object;
  return client.create(resource, { ...fields, metadata }, { query: { dryRun: "All", fieldValidation: "Strict" } }).then(
    () => undefined,
    (error: unknown) => error,
  );
}

/** The name of what excuses the difference, if anything does. */
export async function excuseFor(difference: Difference, pair: Pair, client: KubeClient): Promise<string | undefined> {
  for (const [name, excuses] of Object.entries(EXCUSES)) if (await excuses(difference, pair, client)) return name;
  return undefined;
}
