import { DOMAIN_CLAIMS, DOMAINS } from "../../admission/resources.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Cluster } from "./cluster.ts";
import { specFor, type Step } from "./plan.ts";
import { isReady, isSameSpec } from "./records.ts";

/** Makes one write to a claim, at the resourceVersion that the plan saw. */
export async function takeStep(client: KubeClient, step: Step, signal: AbortSignal): Promise<void> {
  if (step.action === "claim") {
    const claim = { metadata: { name: step.domain.name }, spec: specFor(step.domain, "Pending") };
    return void (await client.create(DOMAIN_CLAIMS, claim, { signal }));
  }
  const { metadata, spec } = step.claim.object;
  if (step.action === "withdraw" || step.action === "delete") return client.delete(DOMAIN_CLAIMS, metadata, { signal });
  const next = "domain" in step ? specFor(step.domain, "Granted") : { ...spec, state: "Releasing" as const };
  await client.replace(DOMAIN_CLAIMS, { metadata, spec: next }, { signal });
}

/**
 * Whether the Domains behind a step are as the cache has them. A claim's resourceVersion says nothing about that,
 * so without this a leader with old Domains would undo the work of one with new Domains.
 */
export async function isWellFounded(client: KubeClient, cluster: Cluster, step: Step, signal: AbortSignal) {
  const { namespace } = "claim" in step ? step.claim : step.domain;
  const cached = [...groundsFor(step)].map((name) => ({ name, domain: cluster.domain(namespace, name) }));
  for (const { name, domain } of cached) {
    if (!isSameSpec(domain?.object, await client.get(DOMAINS, { namespace, name }, { signal }))) return false;
  }
  return true;
}

/** The names of the Domain objects to read again. A first grant undoes nothing, and so reads none. */
function groundsFor(step: Step): Set<string> {
  if (step.action === "delete") return new Set();
  const wanted = "domain" in step ? step.domain : undefined;
  const source = "claim" in step ? step.claim.object.spec.source : undefined;
  const isFirst =
    step.action === "claim" || (step.action === "grant" && isSameSpec(wanted?.object, source && { metadata: source }));
  if (isFirst && !isReady(wanted)) return new Set();
  return new Set([source?.name, wanted?.object.metadata.name].filter((name) => name !== undefined));
}
