// Runs a suite's policies on each of its resources, as Kyverno's CLI does: as a create, with the mutators first.
import { probeRequest } from "../../../entries/evidence.ts";
import { ANY } from "../../../entries/wildcard.ts";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { isKind, resource, splitApiVersion, type RawObject } from "../../../kube/object.ts";
import type { Judgement, PolicyRule } from "../policy.ts";
import type { Suite } from "./suite.ts";

export interface Outcome {
  /** As it was written. For a JSON payload it has only a name. */
  resource: RawObject;
  /** After every mutator. */
  patched: unknown;
  judgements: Judged[];
}

export type Judged = Suite["policies"][number] & { rule: PolicyRule; judgement: Judgement };

export async function outcomesOf(suite: Suite): Promise<Outcome[]> {
  const { resources, payload, world } = suite;
  const all = suite.policies.flatMap((one) => one.policy.rules.map((rule) => ({ ...one, rule })));
  const rules = ["mutate", "validate"].flatMap((phase) => all.filter(({ rule }) => rule.phase === phase));

  async function run<T>(subject: T, judge: (rule: PolicyRule, subject: T) => Promise<Judgement> | undefined) {
    const judgements: Judged[] = [];
    for (const one of rules) {
      const judgement = (await judge(one.rule, subject)) ?? { result: "unmatched" };
      if (judgement.result === "pass" && judgement.patched) subject = judgement.patched as T;
      judgements.push({ ...one, judgement });
    }
    return { patched: subject, judgements };
  }

  function judgeWrite(rule: PolicyRule, object: RawObject) {
    const request = requestFor(object, suite);
    return isSent(rule, request) ? rule.judge(request, world) : undefined;
  }

  const outcomes: Outcome[] = [];
  for (const written of resources) outcomes.push({ resource: written, ...(await run(written, judgeWrite)) });
  if (payload) {
    const judged = await run(payload.value, (rule, value) => rule.judgeJson?.(value, world));
    outcomes.push({ resource: { metadata: { name: payload.name } }, ...judged });
  }
  return outcomes;
}

function requestFor(object: RawObject, { served, subresources, user }: Suite): AdmissionRequest {
  const { apiVersion = "", kind = "" } = object;
  const { group, version } = splitApiVersion(apiVersion);
  const own = served.find((one) => isKind(object, one)) ?? resource(apiVersion, kind);
  const written = { ...own, versions: [version] as const };
  const request = {
    ...probeRequest({ resource: written, operation: "CREATE", object }),
    userInfo: user,
    dryRun: false,
  };

  const found = subresources.find(
    ({ subresource }) => subresource.kind === kind && (subresource.group ?? "") === group,
  );
  if (!found) return request;
  const { parentResource: parent, subresource } = found;
  return {
    ...request,
    resource: { group: parent.group ?? "", version: parent.version ?? version, resource: parent.name },
    subResource: subresource.name.split("/").at(-1),
  };
}

/** Nothing converts an object here, so a rule sees only the versions that it names. */
function isSent({ match }: PolicyRule, { resource: written }: AdmissionRequest): boolean {
  return match.some(({ resource }) => {
    if (resource.plural === ANY) return true;
    return resource.plural === written?.resource && resource.versions.includes(written.version ?? "");
  });
}
