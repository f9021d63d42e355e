// Runs a suite's policies on each of its resources, as Kyverno's CLI does: as a create, with the mutators first.
import { probeRequest } from "../../../entries/evidence.ts";
import { ANY } from "../../../entries/wildcard.ts";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { isKind, resource, splitApiVersion, type RawObject } from "../../../kube/object.ts";
import { isClassic } from "../kinds.ts";
import type { Judgement, Policy, PolicyRule } from "../policy.ts";
import type { Suite } from "./suite.ts";
import { withValues } from "./values.ts";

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

  type Judge<T> = (rule: PolicyRule, subject: T, policy: Policy) => Judgement | Promise<Judgement> | undefined;

  async function run<T>(subject: T, judge: Judge<T>) {
    const judgements: Judged[] = [];
    for (const one of rules) {
      const before = subject;
      for (const rule of [one.rule]) {
        const judgement = (await judge(rule, before, one.policy)) ?? { result: "unmatched" };
        if (judgement.result === "pass" && judgement.patched) subject = judgement.patched as T;
        judgements.push({ ...one, rule, judgement });
      }
    }
    return { patched: subject, judgements };
  }

  function judgeWrite(rule: PolicyRule, object: RawObject, policy: Policy) {
    const request = requestFor(object, suite);
    if (!isSent(rule, request)) return undefined;
    return isClassic(policy) ? rule.judge(...withValues(policy.name, request, suite)) : rule.judge(request, world);
  }

  const outcomes: Outcome[] = [];
  for (const written of resources) outcomes.push({ resource: written, ...(await run(written, judgeWrite)) });
  if (payload) {
    const judged = await run(payload.value, (rule, value) => rule.judgeJson?.(value, world));
    outcomes.push({ resource: { metadata: { name: payload.name } }, ...judged });
  }
  return outcomes;
}

function requestFor(object: RawObject, { served, values, userInfo }: Suite): AdmissionRequest {
  const { apiVersion = "", kind = "" } = object;
  const { group, version } = splitApiVersion(apiVersion);
  const own = served.find((one) => isKind(object, one)) ?? resource(apiVersion, kind);
  const written = { ...own, versions: [version] as const };
  const request = {
    ...probeRequest({ resource: written, operation: "CREATE", object }),
    userInfo: userInfo?.userInfo ?? {},
    dryRun: false,
  };

  const found = values.subresources.find(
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
