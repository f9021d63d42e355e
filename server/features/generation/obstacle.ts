// What keeps a policy's background rules from running, as its Ready condition says it.
import type { Remark } from "../../entries/entry.ts";
import { ANY } from "../../entries/wildcard.ts";
import type { PolicyRule as RbacRule } from "../../ruleset/rights.ts";
import { lacking } from "../policies/cluster/needs.ts";
import { fault } from "../policies/cluster/revisions.ts";
import type { Policy } from "../policies/policy.ts";
import type { Shared } from "./job.ts";
import { asRbacRules, controllerNeeds } from "./rights.ts";

export async function obstacleTo(policy: Policy, shared: Shared, signal: AbortSignal): Promise<Remark | undefined> {
  const { client, api, installation } = shared;
  const writes = policy.background.flatMap(({ background }) => (background.does === "delete" ? [] : background.writes));
  const unserved = writes.find(({ kind }) => !api.find(kind.group, kind.plural));
  if (unserved) return fault("NotServed", `${unserved.field}: The cluster does not serve ${unserved.kind.kind} yet.`);

  // A lookup of a computed kind fails when it is made, if at all.
  const needs = controllerNeeds(policy).filter(({ resource, field }) => resource !== ANY || field === "spec");
  const missing = asRbacRules(await lacking(client, needs, undefined, signal)).map(asYaml);
  if (missing.length === 0) return undefined;
  const account = `${installation.namespace}/${installation.controller}`;
  return fault("MissingRight", `Add to a role of the service account ${account}: ${missing.join(", ")}`);
}

function asYaml({ apiGroups: [group], resources: [resource], verbs }: RbacRule): string {
  return `{apiGroups: ["${group}"], resources: [${resource === ANY ? `"${ANY}"` : resource}], verbs: [${verbs.join(", ")}]}`;
}
