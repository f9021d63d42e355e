// When a ValidatingPolicy or a MutatingPolicy has nothing to say. It follows the steps of `cel/kyverno.ts`.
import { all, any, NEVER } from "../../../../cel/formulas/formula.ts";
import { ANY } from "../../../../entries/wildcard.ts";
import { covers, NAME_LABEL } from "../../../../kube/matching.ts";
import { TEMPLATE_PATHS, type PodKind } from "../../../../rules/workloads.ts";
import type { Exception } from "../../cel/exceptions.ts";
import type { Expression } from "../../cel/expressions.ts";
import type { WrittenInCel } from "../../cel/kyverno.ts";
import type { MatchResources, ResourceRule } from "../../cel/schemas.ts";
import { isOneOf } from "../compare.ts";
import { at, firstOf, orElse } from "../fields.ts";
import {
  and,
  bind,
  constant,
  fails,
  holds,
  isDecided,
  just,
  not,
  or,
  present,
  UNKNOWN,
  type Value,
} from "../values.ts";
import { isNamespaces, labelsOf, namespaceLabelsOf, selects, type Outcomes, type Write } from "../write.ts";
import { evaluator } from "./expression.ts";

export function celOutcomes(written: WrittenInCel, write: Write): Outcomes {
  const { variables, exceptions, validations, hasAutogen, readsWorkloads } = written;
  const path = hasAutogen ? TEMPLATE_PATHS[write.resource.kind as PodKind] : [];
  // Where Kubernetes gives a policy null, Kyverno gives it an empty map.
  const objectsAs = (view: (object: Value) => Value) => ({
    object: write.object ? view(write.object) : constant({}),
    oldObject: write.oldObject ? view(write.oldObject) : constant({}),
    request: write.request,
  });
  const own = objectsAs((object) => object);
  const pod = path.length > 0 ? objectsAs((workload) => podOf(workload, path)) : own;

  const isExcused = exceptions.map(({ conditions, expiresAt, ...lists }) => {
    const excuses = !expiresAt && !listsValues(lists);
    const [onWorkload, onPod] = [own, pod].map((names) => and(...conditions.map(treeOf).map(evaluator(names)))) as [
      Value,
      Value,
    ];
    return { holds: excuses ? holds(onWorkload) : NEVER, isDecided: any(isDecided(onWorkload), isDecided(onPod)) };
  });
  const noLists = constant({ allowedImages: [], allowedValues: [] });
  const allowed = exceptions.some(listsValues) ? UNKNOWN : noLists;
  const trees = new Map([...variables].map(([name, expression]) => [name, treeOf(expression)]));
  const evaluate = evaluator({ ...(readsWorkloads ? own : pod), exceptions: allowed }, trees);
  const applies = and(...written.conditions.map(treeOf).map(evaluate));
  // An exception whose condition fails is an error, and the write is refused.
  const isReached = all(...isExcused.map((one) => one.isDecided));
  return {
    unmatched: () => fails(isMatched(written.constraints, write)),
    leftOut: () => any(...isExcused.map((one) => one.holds), all(isReached, fails(applies))),
    complies: () =>
      validations ? all(isReached, isDecided(applies), ...validations.map(treeOf).map(evaluate).map(holds)) : NEVER,
  };
}

const listsValues = ({ images, allowedValues }: Pick<Exception, "images" | "allowedValues">) =>
  images.length + allowedValues.length > 0;

const treeOf = ({ program }: Expression) => program.tree;

/** As `Template.podOf` makes it. */
function podOf(workload: Value, path: readonly string[]): Value {
  const template = orElse(at(workload, ...path));
  const metadataField = (name: string) => {
    const [own, outer] = [at(template, "metadata", name), at(workload, "metadata", name)];
    if (name === "namespace") return outer;
    return name === "name" || name === "generateName" ? firstOf(own, outer) : own;
  };
  const field = (name: string) => {
    if (name === "metadata") return present({ kind: "record", field: metadataField });
    return name === "spec" ? bind(orElse(at(template, name)), present) : at(workload, name);
  };
  return just({ kind: "record", field });
}

function isMatched(constraints: MatchResources, write: Write): Value {
  const { resourceRules = [], excludeResourceRules = [], matchPolicy, objectSelector, namespaceSelector } = constraints;
  const isTakenIn = (rules: ResourceRule[]) =>
    or(...rules.map((rule) => takesIn(rule, write, matchPolicy === "Exact")));
  const objects = [write.object, write.oldObject].filter((object) => object !== undefined);
  return and(
    isTakenIn(resourceRules),
    not(isTakenIn(excludeResourceRules)),
    or(...objects.map((object) => selects(objectSelector, labelsOf(object)))),
    isNamespaces(write)
      ? selects(namespaceSelector, ownLabelsOf(write))
      : or(not(write.isNamespaced), selects(namespaceSelector, namespaceLabelsOf(write))),
  );
}

function ownLabelsOf({ object, oldObject }: Write): (key: string) => Value {
  const subject = object ?? oldObject ?? UNKNOWN;
  return (key) =>
    key === NAME_LABEL ? bind(orElse(at(subject, "metadata", "name")), present) : labelsOf(subject)(key);
}

function takesIn(rule: ResourceRule, write: Write, isExact: boolean): Value {
  const { operations, apiGroups, apiVersions, resources, resourceNames = [], scope = ANY } = rule;
  const { group, plural, subresource, name } = write.parts;
  const fits = (value: Value, patterns: string[]) =>
    patterns.includes(ANY) ? constant(true) : isOneOf(value, patterns);
  const namesIt = ([first = "", second = ""]: string[]) => and(fits(plural, [first]), fits(subresource, [second]));
  const isInScope = scope === "Namespaced" ? write.isNamespaced : not(write.isNamespaced);
  return and(
    constant(covers(operations, write.operation)),
    fits(group, apiGroups),
    or(...resources.map((resource) => namesIt(resource.split("/")))),
    scope === ANY ? constant(true) : isInScope,
    isExact ? fits(orElse(at(write.request, "requestResource", "version")), apiVersions) : constant(true),
    resourceNames.length > 0 ? isOneOf(name, resourceNames) : constant(true),
  );
}
