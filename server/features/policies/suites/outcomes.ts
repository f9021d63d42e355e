// Runs a suite's policies on each of its resources, as Kyverno's CLI does: as a create, with the mutators first.
import { probeRequest } from "../../../entries/evidence.ts";
import { ANY } from "../../../entries/wildcard.ts";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { isKind, resource, splitApiVersion, type RawObject } from "../../../kube/object.ts";
import { isClassic } from "../kinds.ts";
import type { BackgroundRule, Judgement, Policy, PolicyRule } from "../policy.ts";
import { titleOf } from "./objects.ts";
import type { Suite } from "./suite.ts";
import { withValues } from "./values.ts";

export interface Outcome {
  /** As it was written. For a JSON payload it has only a name. */
  resource: RawObject;
  /** After every mutator. */
  patched: unknown;
  judgements: Judged[];
}

export type Judged = Suite["policies"][number] & {
  rule: PolicyRule | (BackgroundRule & { phase?: undefined });
  judgement: Judgement;
};

export async function outcomesOf(suite: Suite): Promise<Outcome[]> {
  const { resources, payload, world } = suite;
  const all = suite.policies.flatMap((one) => one.policy.rules.map((rule) => ({ ...one, rule })));
  const rules = ["mutate", "validate"].flatMap((phase) => all.filter(({ rule }) => rule.phase === phase));

  type Judge<T> = (rule: PolicyRule, subject: T, policy: Policy) => Judgement | Promise<Judgement> | undefined;

  async function run<T>(subject: T, judge: Judge<T>) {
    const judgements: Judged[] = [];
    for (const one of rules) {
      const before = subject;
      for (const rule of one.rule.parts ?? [one.rule]) {
        const judgement = (await judge(rule, before, one.policy)) ?? { result: "unmatched" };
        if (judgement.result === "pass" && judgement.patched) subject = judgement.patched as T;
        judgements.push({ ...one, rule, judgement });
      }
    }
    return { patched: subject, judgements };
  }

  function judgeWrite(rule: Judged["rule"], object: RawObject, policy: Policy) {
    const request = requestFor(object, suite);
    if (!isSent(rule, request)) return undefined;
    return isClassic(policy) ? rule.judge(...withValues(policy.name, request, suite)) : rule.judge(request, world);
  }

  /** The controller's rules see an object as it was stored. */
  async function inBackground(stored: RawObject, isWanted: (rule: BackgroundRule) => boolean): Promise<Judged[]> {
    const judgements: Judged[] = [];
    for (const one of suite.policies) {
      for (const rule of one.policy.background.filter(isWanted)) {
        judgements.push({
          ...one,
          rule,
          judgement: (await judgeWrite(rule, stored, one.policy)) ?? { result: "unmatched" },
        });
      }
    }
    return judgements;
  }

  const outcomes: Outcome[] = [];
  for (const written of resources) {
    const { patched, judgements } = await run(written, judgeWrite);
    judgements.push(...(await inBackground(patched, (rule) => !changesOnlyItself(rule))));
    outcomes.push({ resource: written, patched, judgements });
  }
  const triggered = outcomes.flatMap(({ judgements }) => judgements);
  for (const target of suite.targets) {
    outcomes.push(outcomeFor(target, [...triggered, ...(await inBackground(target, changesOnlyItself))]));
  }
  if (payload) {
    const judged = await run(payload.value, (rule, value) => rule.judgeJson?.(value, world));
    outcomes.push({ resource: { metadata: { name: payload.name } }, ...judged });
  }
  return outcomes;
}

/** A MutatingPolicy that has no targets changes a write in admission, and in the background what existed before it. */
const changesOnlyItself = ({ background }: BackgroundRule) => background.does === "mutate" && !background.onWrites;

/** A result may name a target in place of its trigger. */
function outcomeFor(target: RawObject, all: readonly Judged[]): Outcome {
  const judgements = all.flatMap(({ judgement, ...judged }): Judged[] => {
    const changes = judgement.result === "pass" ? (judgement.changed ?? []) : [];
    const changed = changes.filter(({ before }) => titleOf(before) === titleOf(target));
    return changed.length > 0 ? [{ ...judged, judgement: { result: "pass", changed } }] : [];
  });
  return { resource: target, patched: target, judgements };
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
function isSent({ match }: Judged["rule"], { resource: written }: AdmissionRequest): boolean {
  return match.some(({ resource }) => {
    if (resource.plural === ANY) return true;
    return resource.plural === written?.resource && resource.versions.includes(written.version ?? "");
  });
}
