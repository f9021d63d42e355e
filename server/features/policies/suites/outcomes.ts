// Runs a suite's policies on each of its resources, as Kyverno's CLI does: as a create, and in its order.
import { probeRequest } from "../../../entries/evidence.ts";
import { ANY } from "../../../entries/wildcard.ts";
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import { isKind, resource, splitApiVersion, titleOf, type RawObject } from "../../../kube/object.ts";
import { isClassic, isKubernetesOwn } from "../kinds.ts";
import type { BackgroundRule, Judgement, Policy, PolicyRule } from "../policy.ts";
import type { Suite } from "./suite.ts";
import { withValues } from "./values.ts";
import { worldFor } from "./worlds.ts";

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
  /** The object as the rule's stage left it. */
  patched: unknown;
};

type Judge<T> = (rule: Judged["rule"], subject: T, policy: Policy) => Judgement | Promise<Judgement> | undefined;

/** The rules in the order of Kyverno's CLI. A result's `patchedResources` has the object at the end of its stage. */
function stagesOf({ policies }: Suite) {
  const rulesOf = (phase: PolicyRule["phase"], isWanted: (policy: Policy) => boolean) =>
    policies
      .filter(({ policy }) => isWanted(policy))
      .map((one) => one.policy.rules.filter((rule) => rule.phase === phase).map((rule) => ({ ...one, rule })));
  return [
    ...rulesOf("mutate", isClassic),
    ...rulesOf("validate", isClassic),
    ...rulesOf("mutate", isKubernetesOwn),
    rulesOf("mutate", (policy) => !isClassic(policy) && !isKubernetesOwn(policy)).flat(),
    ...rulesOf("validate", (policy) => !isClassic(policy)),
  ];
}

export async function outcomesOf(suite: Suite): Promise<Outcome[]> {
  const { resources, payload, world } = suite;
  const stages = stagesOf(suite);

  /** Gives the judgements, and the object as the last stage left it. */
  async function run<T>(subject: T, judge: Judge<T>) {
    const judgements: Judged[] = [];
    for (const stage of stages) {
      const own: Omit<Judged, "patched">[] = [];
      for (const one of stage) {
        const before = subject;
        for (const rule of one.rule.parts ?? [one.rule]) {
          const judgement = (await judge(rule, before, one.policy)) ?? { result: "unmatched" };
          if (judgement.result === "pass" && judgement.patched) subject = judgement.patched as T;
          own.push({ ...one, rule, judgement });
        }
      }
      judgements.push(...own.map((one) => ({ ...one, patched: subject })));
    }
    return { stored: subject, judgements };
  }

  /** The controller's rules see an object as it was stored. */
  async function inBackground<T>(stored: T, judge: Judge<T>, isWanted: (rule: BackgroundRule) => boolean) {
    const judgements: Judged[] = [];
    for (const one of suite.policies) {
      for (const rule of one.policy.background.filter(isWanted)) {
        const judgement = (await judge(rule, stored, one.policy)) ?? { result: "unmatched" };
        judgements.push({ ...one, rule, judgement, patched: stored });
      }
    }
    return judgements;
  }

  const judgeJson: Judge<unknown> = (rule, value) => rule.judgeJson?.(value, world);
  const judgeWrite: Judge<RawObject> = (rule, object, policy) => {
    const request = requestFor(object, suite);
    if (!isSent(rule, request)) return undefined;
    if (isClassic(policy)) return rule.judge(...withValues(policy.name, request, suite));
    return rule.judge(request, worldFor(policy, suite));
  };

  const outcomes: Outcome[] = [];
  for (const written of resources) {
    const { stored, judgements } = await run(written, judgeWrite);
    judgements.push(...(await inBackground(stored, judgeWrite, (rule) => !changesOnlyItself(rule))));
    outcomes.push({ resource: written, patched: stored, judgements });
  }
  const triggered = outcomes.flatMap(({ judgements }) => judgements);
  for (const target of suite.targets) {
    outcomes.push(outcomeFor(target, [...triggered, ...(await inBackground(target, judgeWrite, changesOnlyItself))]));
  }
  if (payload) {
    const { stored, judgements } = await run(payload.value, judgeJson);
    judgements.push(...(await inBackground(stored, judgeJson, (rule) => rule.judgeJson !== undefined)));
    outcomes.push({ resource: { kind: "payload", metadata: { name: payload.name } }, patched: stored, judgements });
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
    return changed.length > 0 ? [{ ...judged, judgement: { result: "pass", changed }, patched: target }] : [];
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
