// Whether a write falls under `match`, and not under `exclude`. It follows `classic/match.ts`.
import type { V1LabelSelector } from "@kubernetes/client-node";
import { ANY } from "../../../../entries/wildcard.ts";
import type { Labels } from "../../../../kube/selectors.ts";
import { filtersOf } from "../../classic/filters.ts";
import { EPHEMERAL_CONTAINERS, parseKindSelector, type KindSelector } from "../../classic/kind-selectors.ts";
import type { Filter, Match, Resources, Subject } from "../../classic/schema.ts";
import { hasWildcard, matchesWildcard } from "../../classic/wildcard.ts";
import { isOneOf } from "../compare.ts";
import { at, lookUp, orElse } from "../fields.ts";
import { EMPTY, exists } from "../lists.ts";
import { fitsGlob } from "../strings.ts";
import { and, bind, choose, constant, holds, isKnown, just, not, only, or, UNKNOWN, type Value } from "../values.ts";
import { namespaceLabelsOf, selects, type Write } from "../write.ts";

export function isMatched({ match, exclude }: { match: Match; exclude?: Match }, write: Write): Value {
  const isMet = (written: Match) =>
    (written.any?.length ? or : and)(...filtersOf(written).map(([filter]) => passes(filter, write)));
  return and(isMet(match), exclude ? not(isMet(exclude)) : constant(true));
}

export const fitsAny = (text: Value, globs: readonly string[]) =>
  or(
    isOneOf(
      text,
      globs.filter((glob) => !hasWildcard(glob)),
    ),
    ...globs.filter(hasWildcard).map((glob) => bind(text, (known) => fitsGlob(known, glob))),
  );

function passes(filter: Filter, write: Write): Value {
  const { subjects = [], roles = [], clusterRoles = [] } = filter;
  const tests = resourceTests(filter.resources ?? {}, write);
  if (subjects.length > 0) tests.push(isSubject(subjects, write));
  // Roles take a lookup.
  if (roles.length + clusterRoles.length > 0) tests.push(UNKNOWN);
  return tests.length > 0 ? and(...tests) : constant(false);
}

function resourceTests(resources: Resources, write: Write): Value[] {
  const { kinds = [], name, names = [], namespaces = [], operations = [], annotations = {}, selector } = resources;
  const metadata = (field: string) => at(write.object ?? write.oldObject ?? UNKNOWN, "metadata", field);
  const ownName = orElse(metadata("name"), orElse(metadata("generateName"), constant("")));
  const home = choose(
    write.isOfNamespace,
    () => orElse(metadata("name")),
    () => write.parts.namespace,
  );
  const selectors = kinds.flatMap((text) => parseKindSelector(text) ?? []);
  const tests = [
    operations.length > 0 && constant(operations.includes(write.operation)),
    kinds.length > 0 && or(...selectors.map((one) => selectsWrite(one, write))),
    name ? fitsAny(ownName, [name]) : undefined,
    names.length > 0 && fitsAny(ownName, names),
    namespaces.length > 0 && fitsAny(home, namespaces),
    Object.keys(annotations).length > 0 && hasAll(annotations, metadata("annotations")),
    selector && isSelected(selector, metadata("labels")),
    resources.namespaceSelector && selectsNamespace(resources.namespaceSelector, write),
  ];
  return tests.filter((test) => typeof test === "object");
}

function selectsWrite(selector: KindSelector, { resource, request, parts }: Write): Value {
  const isSubresource = (name: string) => isOneOf(parts.subresource, [name]);
  // The request for a subresource has that one's kind, and a policy names its parent's.
  const kind =
    resource.kind === ANY
      ? only(holds(isSubresource("")), orElse(at(request, "kind", "kind")))
      : constant(resource.kind);
  const byVersion = new Set(resource.versions.map((version) => matchesWildcard(selector.version, version)));
  const isVersionSure = selector.version === ANY || (byVersion.size === 1 && resource.versions[0] !== ANY);
  return and(
    selector.kind === ANY ? constant(true) : fitsAny(kind, [selector.kind]),
    fitsAny(parts.group, [selector.group]),
    isVersionSure ? constant(byVersion.has(true)) : UNKNOWN,
    or(
      fitsAny(parts.subresource, [selector.subresource]),
      and(constant(selector.subresource === ""), isSubresource(EPHEMERAL_CONTAINERS), isOneOf(kind, ["Pod"])),
    ),
  );
}

export function selectsNamespace({ matchLabels = {}, matchExpressions }: V1LabelSelector, write: Write): Value {
  const labelAt = namespaceLabelsOf(write);
  const labels = Object.entries(matchLabels).map(([key, glob]) => hasLabel(labelAt(key), glob));
  return and(not(write.isOfNamespace), ...labels, selects({ matchExpressions }, labelAt));
}

const isSelected = ({ matchLabels = {}, matchExpressions }: V1LabelSelector, labels: Value) =>
  and(
    hasAll(matchLabels, labels),
    selects({ matchExpressions }, (key) => at(labels, key)),
  );

const hasLabel = (optional: Value, glob: string) =>
  bind(optional, (known) => (known.kind === "optional" && known.value ? fitsGlob(known.value, glob) : constant(false)));

/** `found` is an optional. */
function hasAll(wanted: Labels, found: Value): Value {
  const has = ([key, glob]: [string, string]) =>
    hasWildcard(key)
      ? bind(orElse(found, constant({})), (map) =>
          exists(map, (one) => and(fitsGlob(one, key), hasLabel(lookUp(map, one), glob))),
        )
      : hasLabel(at(found, key), glob);
  return and(...Object.entries(wanted).map(has));
}

function isSubject(subjects: readonly Subject[], { request }: Write): Value {
  const [username, groups] = [
    orElse(at(request, "userInfo", "username")),
    orElse(at(request, "userInfo", "groups"), EMPTY),
  ];
  const ofGroups = subjects.flatMap(({ kind, name }) => (kind === "Group" ? name : []));
  const ofUsers = subjects.flatMap(({ kind, name, namespace = "" }) =>
    kind === "Group" ? [] : kind === "User" ? name : `system:serviceaccount:${namespace}:${name}`,
  );
  const isInGroup = bind(groups, (list) => exists(list, (group) => fitsAny(just(group), ofGroups)));
  return only(isKnown(username), or(fitsAny(username, ofUsers), isInGroup));
}
