// From Kyverno's ConfigMap to the Config that leaves the same writes alone.
import { z } from "zod";
import { namespaceGlob } from "../../../config/fields.ts";
import { DEFAULT_INSTALLATION } from "../../../config/installation.ts";
import { labelSelector, whereSchema, type Where } from "../../../config/where.ts";
import { DOCKER_HUB } from "../../../kube/image.ts";
import { NAME_LABEL } from "../../../kube/matching.ts";
import { requirementsOf } from "../../../kube/selectors.ts";
import { matchesAny, matchesGlob } from "../../../support/glob.ts";
import { textOf, type Fields } from "../../../support/json.ts";
import { hasWildcard } from "../classic/wildcard.ts";
import { filtersSchema, RESOURCE_FILTER, type Filters } from "../config.ts";
import { conditionFault, partsOf } from "../filters.ts";

export interface Settings {
  exemptNamespaces: string[];
  /** Each turns every policy off. */
  overrides: Where[];
  filters: Filters;
  problems: string[];
  notes: string[];
}

const webhookSchema = z.object({ namespaceSelector: labelSelector.nullish(), objectSelector: labelSelector.nullish() });

/** Releases before 1.13 have a list, of which only the first counts. */
const webhooksSchema = z.union([webhookSchema, z.array(webhookSchema).transform(([first]) => first)]);

const OPPOSITE = { In: "NotIn", NotIn: "In", Exists: "DoesNotExist", DoesNotExist: "Exists" } as const;

export function settingsOf(data: Fields): Settings {
  const [problems, notes]: [string[], string[]] = [[], []];
  const text = (key: string) => textOf(data[key]) ?? "";
  const entries = (key: string) =>
    text(key)
      .split(",")
      .flatMap((entry) => entry.trim() || []);
  function json<T>(key: string, schema: z.ZodType<T>): T | undefined {
    try {
      return text(key) ? schema.parse(JSON.parse(text(key))) : undefined;
    } catch {
      return void problems.push(`${key} is not kept, since it is not the JSON that Kyverno expects. Mend it.`);
    }
  }

  const { namespaceSelector, objectSelector } = json("webhooks", webhooksSchema) ?? {};
  const requirements = requirementsOf(namespaceSelector ?? {});
  const byName = requirements.filter(
    ({ key, operator, values = [] }) => key === NAME_LABEL && operator === "NotIn" && values.every(canBeExempt),
  );
  const byLabel = requirements.filter((one) => !byName.includes(one));

  const written = text("resourceFilters").match(/\[[^[\]]*\]/g) ?? [];
  for (const filter of written.filter((one) => !RESOURCE_FILTER.test(one))) {
    problems.push(`The resource filter ${filter} is not kept. Write it as [KIND,NAMESPACE,NAME].`);
  }
  const wholeNamespaces = written
    .map(partsOf)
    .filter(({ kind, namespace, name }) => kind === "*/*" && name === "*" && canBeExempt(namespace))
    .map(({ namespace }) => namespace);
  const exempt = [...new Set([...wholeNamespaces, ...byName.flatMap(({ values = [] }) => values)])].toSorted();
  function isStillNeeded(filter: string): boolean {
    const { namespace } = partsOf(filter);
    const isExempt = exempt.includes(namespace) || (!hasWildcard(namespace) && matchesAny(exempt, namespace));
    return RESOURCE_FILTER.test(filter) && !isExempt;
  }

  const matchConditions = json("matchConditions", filtersSchema.shape.matchConditions)?.filter((condition) => {
    const fault = conditionFault(condition);
    if (fault) problems.push(`The match condition ${condition.name} is not kept: ${fault}. Write an override for it.`);
    return !fault;
  });
  const filters = {
    resourceFilters: written.filter(isStillNeeded),
    excludeGroups: entries("excludeGroups"),
    excludeUsernames: entries("excludeUsernames"),
    objectSelector: objectSelector ?? undefined,
    matchConditions,
  };

  const hasInclusions = [...filters.excludeGroups, ...filters.excludeUsernames].some((one) => one.startsWith("!"));
  function byRole(key: string, field: "roles" | "clusterRoles"): Where[] {
    const names = entries(key);
    if (names.length === 0) return [];
    const arePlain = !hasInclusions && !names.some((name) => hasWildcard(name) || name.startsWith("!"));
    if (arePlain && whereSchema.safeParse({ [field]: names }).success) return [{ [field]: names }];
    problems.push(`${key} is not kept: an override takes whole names of roles, and no entry with ! outweighs it.`);
    return [];
  }
  const overrides = [
    // A namespace is left out if it fails any one requirement.
    ...byLabel.map((one) => ({
      namespaceLabels: { matchExpressions: [{ ...one, operator: OPPOSITE[one.operator] }] },
    })),
    ...byRole("excludeRoles", "roles"),
    ...byRole("excludeClusterRoles", "clusterRoles"),
  ];

  if (overrides.some((where) => "clusterRoles" in where)) {
    notes.push("excludeClusterRoles now counts only ClusterRoleBindings. Kyverno also counted RoleBindings.");
  }
  if (byLabel.length > 0 || requirementsOf(objectSelector ?? {}).length > 0 || matchConditions?.length) {
    notes.push("Replicas evaluate the selectors and match conditions, so those spare no write in an outage.");
  }
  const registry = text("defaultRegistry") || DOCKER_HUB;
  if (registry !== DOCKER_HUB || text("enableDefaultRegistryMutation") === "false") {
    const setting = registry === DOCKER_HUB ? "enableDefaultRegistryMutation: false" : `defaultRegistry: ${registry}`;
    problems.push(`${setting} is not kept: an image with no registry is ${DOCKER_HUB}'s. Check policies on images.`);
  }
  return { exemptNamespaces: exempt.filter((one) => one !== "kube-system"), overrides, filters, problems, notes };
}

const canBeExempt = (glob: string) =>
  namespaceGlob.safeParse(glob).success && !matchesGlob(glob, DEFAULT_INSTALLATION.probeNamespace);
