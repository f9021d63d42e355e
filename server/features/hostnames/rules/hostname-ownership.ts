// A namespace may bring in a hostname only if it owns it, has it shared with it, or is a platform namespace.
import { z } from "zod";
import { MOST_VIOLATIONS } from "../../../engine/violations.ts";
import { defineRule } from "../../../rules/define.ts";
import type { RuleContext, Violation } from "../../../rules/rule.ts";
import { scopesOf } from "../model/attachment.ts";
import type { ClaimIndex } from "../model/claim-index.ts";
import { nameProblem } from "../model/claimable.ts";
import { conflicts } from "../model/conflict.ts";
import { eachHost, type HostUse } from "../model/hosts.ts";
import { lineage } from "../model/names.ts";
import { access, mayUse, policyOf, type Access } from "../model/ownership.ts";
import { HostnameState } from "../model/state.ts";
import { HOST_CHANGES } from "./shared/conditions.ts";
import { domain, routingObject } from "./shared/samples.ts";

const PROBED = "ownership.gatehouse-probe.invalid";

export const hostnameOwnership = defineRule({
  name: "hostname-ownership",
  severity: "high",
  category: "Hostnames",
  excusable: false,
  options: z.strictObject({
    /** More annotations whose values are lists of hostnames. */
    annotations: z.array(z.string().regex(/^[\w./-]{1,317}$/, "expected an annotation's key")).default([]),
  }),
  match: HOST_CHANGES,
  probe: HOST_CHANGES.map(({ resource, subresource }) => ({
    object: routingObject(resource, PROBED),
    subresource,
    state: [domain(PROBED, "another-namespace")],
  })),

  *validate(object, context) {
    const { namespace, state, config, options } = context;
    const { claims } = state.of(HostnameState);
    const policy = policyOf(config);
    // A wildcard is compared with every claim below it, so a repeated one is answered from memory.
    const wildcards = new Map<string, Access>();
    let warningsLeft = isFluxDryRun(context) ? MOST_VIOLATIONS : 0;
    let scopes;
    for (const host of eachHost(object, options.annotations)) {
      const key = host.wildcard && host.wildcard + host.name;
      const answer = (key ? wildcards.get(key) : undefined) ?? access(claims, namespace, host, policy);
      if (key) wildcards.set(key, answer);
      if (answer === "allowed") continue;
      if (warningsLeft-- > 0 && couldClaim(host.name, claims, namespace)) {
        const advice = "Flux's dry run passes, but the write will be refused unless a Domain is applied before it.";
        context.warn(`${host.field}: Namespace "${namespace}" has no Ready Domain for ${host.name} yet. ${advice}`);
        continue;
      }
      scopes ??= scopesOf(object, namespace);
      const { field, hostname: value, name: awaitsDomain } = host;
      yield { ...explain(answer, host, context), field, value, scopes, awaitsDomain };
    }
  },
});

/**
 * Flux dry-runs a Domain and its route before it applies either. It may act as any service account, so it is known by
 * its field manager. Anyone can give that name, and gains nothing by it, since a dry run stores nothing.
 */
function isFluxDryRun({ dryRun, fieldManager }: RuleContext<unknown, unknown>): boolean {
  return dryRun && fieldManager === "kustomize-controller";
}

/** Whether no claim is in the way of the Domain that a tenant would create for a hostname. */
function couldClaim(hostname: string, claims: ClaimIndex, namespace: string): boolean {
  const name = lineage(hostname).find((above) => !nameProblem(above));
  return name !== undefined && conflicts(claims, { name, namespace }, []).next().done === true;
}

/** Says what to create next, and nothing of another namespace but that the name is taken. */
function explain(
  answer: Exclude<Access, "allowed">,
  { name, malformed }: HostUse,
  { namespace, state, config }: RuleContext<unknown, unknown>,
): Pick<Violation, "code" | "message" | "remedy"> {
  if (malformed) {
    const message = "This is not a JSON list of conditions, so its hostnames cannot be read.";
    return { code: "malformed", message, remedy: "Correct the JSON." };
  }
  if (name === "") {
    const message = "This is a pattern that could match names which this namespace does not own.";
    return { code: "pattern", message, remedy: "List the hostnames instead." };
  }

  const proof = (claimed: string, owner: string) =>
    `the TXT record _gatehouse.${claimed} = "gatehouse=${config.clusterName}/${owner}"`;
  const needsProof = config.domains.verification === "DNS";

  const { claims, domains } = state.of(HostnameState);
  const waiting = domains.covering(name).find((it) => it.namespace === namespace);
  if (waiting && claims.get(waiting.domainName)?.state !== "Granted") {
    const describe = `Run "kubectl describe domain ${waiting.objectName} -n ${namespace}" to see what it waits for.`;
    return {
      code: "not-ready",
      message: `Domain "${waiting.objectName}" covers this hostname, but it is not Ready.`,
      remedy: needsProof ? `${describe} Unless delegated, it needs ${proof(waiting.domainName, namespace)}.` : describe,
    };
  }

  const create = `Create a Domain (gatehouse.dev/v1alpha1) in namespace "${namespace}" with spec.domainName: ${name}`;
  const claimIt = nameProblem(name)
    ? "Nobody can claim this name. Use one below a Domain of yours, or ask a platform namespace to serve it."
    : `${create}${needsProof ? `, and ${proof(name, namespace)}` : ""}.`;
  const holder = claims.covering(name).find((claim) => claim.state !== "Pending" && !mayUse(claim, namespace));
  const delegated = holder && holder.name !== name && holder.delegateTo.some((to) => to === "*" || to === namespace);

  switch (answer) {
    case "unclaimed":
      return {
        code: "unclaimed",
        message: `Namespace "${namespace}" has no Domain for this hostname.`,
        remedy: claimIt,
      };
    case "releasing":
      return { code: "released", message: "The Domain that covered this hostname was deleted.", remedy: claimIt };
    case "shadows":
      return {
        code: "covers-taken",
        message: "This wildcard covers a name that is taken by another namespace.",
        remedy: "List the hostnames that you need, or use a narrower wildcard.",
      };
    case "taken":
      return {
        code: "taken",
        message: "This hostname is taken by another namespace.",
        remedy: delegated
          ? `${create}.`
          : `Use a name of your own, or ask its owner to add "${namespace}" to their Domain's sharedWith.`,
      };
  }
}
