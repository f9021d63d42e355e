// Whether a write falls under `match`, and not under `exclude`.
import type { V1LabelSelector } from "@kubernetes/client-node";
import { subjectOf } from "../../../kube/admission-review.ts";
import { isNamespace } from "../../../kube/matching.ts";
import { selects, type Labels } from "../../../kube/selectors.ts";
import type { Path } from "../../../manifests/yaml.ts";
import { namespaceOf } from "../cel/matching.ts";
import { fieldError } from "../field-errors.ts";
import type { Compilation } from "./body.ts";
import type { Call } from "./call.ts";
import { filtersOf } from "./filters.ts";
import { parseKindSelector, selectsRequest } from "./kind-selectors.ts";
import { noteRoles, rolesIn } from "./roles.ts";
import type { Filter, Match, Resources, Subject } from "./schema.ts";
import { matchesWildcard, wildcardCost } from "./wildcard.ts";

export type Test = (call: Call) => boolean;

/**
 * `at` is the path of what has the two fields. Offline there may be no user. Kyverno then lets a rule match by the rest
 * of a filter, but never excuses a write so.
 */
export function compileMatch(
  { match, exclude }: { match: Match; exclude?: Match },
  at: Path,
  compilation: Compilation,
  { needsUser = false } = {},
): Test {
  const { namespace } = compilation;
  const compile = (field: "match" | "exclude", written: Match): Test => {
    const tests = filtersOf(written).map(([filter, path]) =>
      compileFilter(filter, needsUser || field === "exclude", [...at, field, ...path], compilation),
    );
    if (tests.length === 1) return tests[0] as Test;
    return written.any?.length
      ? (call) => tests.some((test) => test(call))
      : (call) => tests.every((test) => test(call));
  };
  const isMatched = compile("match", match);
  const isExcluded = exclude && compile("exclude", exclude);
  return (call) => (!namespace || namespaceOf(call.request) === namespace) && isMatched(call) && !isExcluded?.(call);
}

function compileFilter(filter: Filter, needsUser: boolean, at: Path, compilation: Compilation): Test {
  const ofResources = resourceTests(filter.resources ?? {}, [...at, "resources"], compilation);
  const all = [...ofResources, ...userTests(filter, at, compilation)];
  const cost = JSON.stringify(filter).length / 16;
  return (call) => {
    call.meter.charge(cost);
    const tests = needsUser || all.length === ofResources.length || hasUser(call) ? all : ofResources;
    for (const test of tests) if (!test(call)) return false;
    return tests.length > 0;
  };
}

function hasUser(call: Call): boolean {
  const { username, groups } = call.request.userInfo ?? {};
  if (username || groups?.length) return true;
  return call.world.values !== undefined && Object.values(rolesIn(call)).flat().length > 0;
}

function fits(pattern: string, text: string, { meter }: Call): boolean {
  meter.charge(wildcardCost(pattern, text));
  return matchesWildcard(pattern, text);
}

export const fitsAny = (patterns: readonly string[], text: string, call: Call) =>
  patterns.some((one) => fits(one, text, call));
const metadataOf = ({ request }: Call) => subjectOf(request).metadata ?? {};

function resourceTests(resources: Resources, at: Path, compilation: Compilation): Test[] {
  const { kinds = [], name, names = [], namespaces = [], operations = [], annotations = {}, selector } = resources;
  const { errors, served } = compilation;
  const selectors = kinds.flatMap((text, index) => {
    const parsed = parseKindSelector(text);
    if (!parsed)
      errors.push(fieldError([...at, "kinds", index], "It has too many parts.", "Write GROUP/VERSION/KIND."));
    return parsed ?? [];
  });
  const nameOf = (call: Call) => metadataOf(call).name || metadataOf(call).generateName || "";
  const isSelected = selector && compileSelector(selector);
  const tests: (Test | false | undefined)[] = [
    operations.length > 0 && (({ request }) => operations.includes(request.operation)),
    kinds.length > 0 && (({ request }) => selectors.some((one) => selectsRequest(one, request, served))),
    name ? (call) => fits(name, nameOf(call), call) : undefined,
    names.length > 0 && ((call) => fitsAny(names, nameOf(call), call)),
    namespaces.length > 0 && ((call) => fitsAny(namespaces, homeOf(call), call)),
    Object.keys(annotations).length > 0 && ((call) => hasAll(annotations, metadataOf(call).annotations, call)),
    isSelected && ((call) => isSelected(metadataOf(call).labels, call)),
    resources.namespaceSelector && compileNamespaceSelector(resources.namespaceSelector, at, compilation),
  ];
  return tests.filter((test) => typeof test === "function");
}

/** The namespace that `namespaces` is matched against. For a Namespace, that is its own name. */
function homeOf(call: Call): string {
  return isNamespace(subjectOf(call.request)) ? (metadataOf(call).name ?? "") : namespaceOf(call.request);
}

/** It never selects a Namespace. Another object that has no namespace is taken to be in one with no labels. */
export function compileNamespaceSelector(selector: V1LabelSelector, at: Path, { reads }: Compilation): Test {
  reads.uses.namespace ??= fieldError([...at, "namespaceSelector"], "").field;
  const isSelected = compileSelector(selector);
  return (call) => {
    if (isNamespace(subjectOf(call.request))) return false;
    const name = namespaceOf(call.request);
    const namespace = name ? call.ask(["namespace", name], (world) => world.namespace(name), 0) : undefined;
    return isSelected(namespace?.metadata?.labels, call);
  };
}

/** Unlike in Kubernetes, the keys and values of `matchLabels` may have wildcards. */
function compileSelector({ matchLabels = {}, matchExpressions }: V1LabelSelector) {
  const rest = { matchExpressions };
  return (labels: Labels | undefined, call: Call) => hasAll(matchLabels, labels, call) && selects(rest, labels ?? {});
}

function hasAll(wanted: Labels, found: Labels | undefined, call: Call): boolean {
  const pairs = Object.entries(found ?? {});
  call.meter.charge(pairs.length);
  return Object.entries(wanted).every(([key, value]) =>
    pairs.some((pair) => fits(key, pair[0], call) && fits(value, String(pair[1]), call)),
  );
}

function userTests(filter: Filter, at: Path, { reads }: Compilation): Test[] {
  const { subjects = [] } = filter;
  const isSubject: Test = (call) => subjects.some((subject) => isUser(subject, call));
  const ofRoles = (["roles", "clusterRoles"] as const).flatMap((field): Test[] => {
    const wanted = filter[field];
    if (!wanted?.length) return [];
    noteRoles(reads, fieldError([...at, field], "").field);
    return [(call) => rolesIn(call)[field].some((role) => wanted.includes(role))];
  });
  return subjects.length > 0 ? [isSubject, ...ofRoles] : ofRoles;
}

function isUser({ kind, name, namespace = "" }: Subject, call: Call): boolean {
  const { username = "", groups = [] } = call.request.userInfo ?? {};
  if (kind === "Group") return groups.some((group) => fits(name, group, call));
  return fits(kind === "User" ? name : `system:serviceaccount:${namespace}:${name}`, username, call);
}
