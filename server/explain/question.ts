// The writes that `explain` is asked about.
import type { RuleDescription } from "../engine/active-rule.ts";
import { probeRequest } from "../entries/evidence.ts";
import { ANY, isWildcard } from "../entries/wildcard.ts";
import { OPERATIONS, type AdmissionRequest, type User } from "../kube/admission-review.ts";
import { kinds } from "../kube/kinds.ts";
import { apiVersionOf, isKind, resource as describe, resourceName } from "../kube/object.ts";
import type { RawObject, Resource } from "../kube/object.ts";
import type { Write } from "../offline/admit.ts";
import { beforeMutation, beforeValidation } from "../offline/api-server/stages.ts";
import { place } from "../offline/apply.ts";
import type { RuleSet } from "../ruleset/rule-set.ts";
import { UsageError } from "../support/errors.ts";
import { didYouMean, printable } from "../support/text.ts";

export interface Question extends Write {
  resource: Resource;
  /** The object as the validators get it, if no mutator changes it. */
  validated: RawObject;
  /** Whether the object and the user were given. If not, they only stand in for any. */
  hasObject: boolean;
  hasUser: boolean;
}

export interface Asker {
  namespace: string;
  user?: User;
}

type Rules = Pick<RuleSet, "rules" | "known">;

const ANYONE = { username: "gatehouse-check", groups: ["system:authenticated"] };

const userOf = ({ user }: Asker) => ({ user: user ?? ANYONE, hasUser: user !== undefined });

function kindsKnownTo({ rules, known }: Rules): Resource[] {
  const judged = [...rules.map(({ resource }) => resource), ...known.flatMap(({ resources }) => resources)];
  return [...judged.filter(({ kind }) => kind !== ANY), ...(Object.values(kinds) as Resource[])];
}

/** The creation of that manifest. */
export function aboutManifest(written: RawObject, ruleSet: Rules, asker: Asker): Question {
  const known = kindsKnownTo(ruleSet).find((one) => isKind(written, one));
  const resource = known ?? describe(written.apiVersion ?? "", written.kind ?? "");
  const object = beforeMutation(place(written, [resource], asker.namespace));
  const validated = beforeValidation(object, 0);
  return {
    operation: "CREATE",
    resource,
    plural: resource.plural,
    object,
    validated,
    hasObject: true,
    ...userOf(asker),
  };
}

/** Each write of that kind for which there is a rule, and its creation. */
export function aboutKind(written: string, ruleSet: Rules, asker: Asker): Question[] {
  const all = kindsKnownTo(ruleSet);
  const namesOf = (one: Resource) => [one.kind.toLowerCase(), one.plural, resourceName(one)];
  const resource = all.find((one) => namesOf(one).includes(written.toLowerCase()));
  if (!resource) {
    const remedy = `${didYouMean(written, [...new Set(all.map(({ kind }) => kind))])} For any other, give a manifest with -f.`;
    throw new UsageError(printable(`no rule names the kind ${written}. ${remedy}`));
  }
  const own = ruleSet.rules.filter((rule) => resourceName(rule.resource) === resourceName(resource));
  const byWildcard = ruleSet.rules.filter(isWildcard).flatMap(({ operations }) => operations);
  return questionsFor([{ resource, operations: ["CREATE", ...byWildcard] }, ...own], asker);
}

/** Each write in the namespace for which there is a rule anywhere. */
export function aboutNamespace({ rules }: Rules, asker: Asker): Question[] {
  const inNamespaces = rules.filter(({ resource }) => resource.namespaced || resource.kind === ANY);
  return questionsFor(
    inNamespaces.filter(({ tenant = asker.namespace }) => tenant === asker.namespace),
    asker,
  );
}

type Matched = Pick<RuleDescription, "resource" | "subresource" | "operations">;

function questionsFor(matches: readonly Matched[], asker: Asker): Question[] {
  const questions = new Map<string, Question>();
  for (const { resource, subresource, operations } of matches) {
    const isNamespace = resource.kind === "Namespace";
    const namespace = resource.namespaced || resource.kind === ANY ? asker.namespace : undefined;
    const metadata = { name: isNamespace ? asker.namespace : "gatehouse-explain", namespace };
    const object = { apiVersion: apiVersionOf(resource), kind: resource.kind, metadata };
    const write = { resource, plural: resource.plural, subresource, object, validated: object, hasObject: false };
    for (const operation of operations) {
      const key = [subresource ? "/" : "", resourceName(resource), subresource, OPERATIONS.indexOf(operation)].join(
        " ",
      );
      questions.set(key, { ...write, operation, ...userOf(asker) });
    }
  }
  return [...questions].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, question]) => question);
}

export function requestFor(question: Question, phase: string): AdmissionRequest {
  const { resource, object, validated, user } = question;
  const request = probeRequest({ ...question, object: phase === "mutate" ? object : validated });
  // The API server gives a Namespace its own name here.
  const namespace = resource.kind === "Namespace" ? object.metadata?.name : request.namespace;
  return { ...request, namespace, userInfo: user, dryRun: false };
}
