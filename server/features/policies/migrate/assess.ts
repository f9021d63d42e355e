// Works out the plan from the inventory. It is pure.
import type { Config, ConfigInput } from "../../../config/schema.ts";
import { titleOf, type RawObject } from "../../../kube/object.ts";
import { groupBy } from "../../../support/collections.ts";
import { fieldsOf } from "../../../support/json.ts";
import { TTL_LABEL } from "../../generation/cleanup/ttl.ts";
import { prepare, type Prepared } from "../cluster/prepare.ts";
import { pastQuota } from "../cluster/quota.ts";
import { toStored } from "../cluster/stored.ts";
import { checkException } from "../compile.ts";
import { describeError } from "../field-errors.ts";
import { cautionsOf } from "./cautions.ts";
import { configMapIn, flagIn, homeOf, honouredAmong, namespacesOf } from "./installation.ts";
import type { Inventory } from "./inventory.ts";
import { outagesOf } from "./outage.ts";
import type { Assessment, Outage, Plan, Rights } from "./plan.ts";
import { isOpenEnded, merged, rightsOf } from "./rights.ts";
import { settingsOf, type Settings } from "./settings.ts";

/** Every policy's rule has a colon in its name, and no other rule has. */
const EVERY_POLICY = "*:*";

export function planFor(inventory: Inventory, parseConfig: (input: ConfigInput) => Config): Plan {
  const { api, globalEntries, installed } = inventory;
  const configMap = configMapIn(installed);
  const settings = settingsOf(fieldsOf(configMap?.["data"]));
  const { problems, notes } = settings;
  if (!configMap) {
    const isOfFiles = inventory.policies.some(({ file }) => file);
    const remedy = isOfFiles ? "Put it among the files." : "Give its namespace with --kyverno-namespace.";
    (isOfFiles ? notes : problems).push(`Kyverno's ConfigMap was not found, so the values have no filters. ${remedy}`);
  }
  problems.push(...beyondPolicies(inventory));
  const exceptions = exceptionsIn(inventory, settings);
  const input = configOf(settings, namespacesOf(exceptions));
  // The plan is about the end of the move, when the policies are enforced.
  const config = parseConfig({ ...input, policies: { ...input.policies, mode: "enforce" } });

  const found = inventory.policies.toSorted((a, b) => (titleOf(a.object) < titleOf(b.object) ? -1 : 1));
  const past = pastLimits(found.map(({ object }) => object));
  const prepared = found.map(({ object }) => prepare(object, api, config, { exceptions, globalEntries }));
  const outages = outagesOf(prepared);
  const policies = found.map(({ object, file }, index): Assessment => {
    const policy = prepared[index] as Prepared;
    const { kind, name, namespace } = policy;
    const errors = [...policy.errors, ...[past.get(titleOf(object)) ?? []].flat()];
    const rights = rightsOf(policy, api);
    return {
      kind,
      name,
      namespace,
      file,
      runs: errors.length === 0,
      errors: errors.map(({ field, cause, remedy }) => ({ field, message: `${cause} ${remedy}`.trim() })),
      rights,
      outage: outages[index] as Outage,
      ...cautionsOf(object, policy, rights),
    };
  });
  const networkPolicy = prepared.some(generatesNetworkPolicies) ? ({ enabled: true } as const) : undefined;
  return { policies, values: { config: input, rights: rightsOfAll(policies), networkPolicy }, problems, notes };
}

/** What Kyverno does that no policy's text shows. */
function beyondPolicies({ installed, expiring }: Inventory): string[] {
  const problems = [];
  const secrets = flagIn(installed, "imagePullSecrets");
  if (secrets) {
    const remedy = "Copy them to Gatehouse's namespace, and name them in each policy's credentials.";
    problems.push(`--imagePullSecrets=${secrets} is not kept. ${remedy}`);
  }
  // Any tenant can set that label, so it widens no right by itself.
  if (expiring.length > 0) {
    const remedy = "To have them deleted, add get, list, watch and delete on those kinds under rights.generation.";
    problems.push(`Some ${expiring.join(", ")} have the label ${TTL_LABEL}. ${remedy}`);
  }
  return problems;
}

/** The exceptions that will count after the move. It adds to `problems` and `notes`. */
function exceptionsIn({ exceptions, installed }: Inventory, { problems, notes }: Settings): RawObject[] {
  const honoured = honouredAmong(exceptions, installed);
  const kept = honoured ?? exceptions;
  if (!honoured && kept.length > 0) {
    const remedy = "Take out of policies.exceptionNamespaces each one in which a tenant may write.";
    problems.push(
      `Nothing says whose exceptions Kyverno honours. Some are in ${namespacesOf(kept).join(", ")}. ${remedy}`,
    );
  }
  const ignored = new Set(exceptions.filter((one) => !kept.includes(one)).map(homeOf));
  if (ignored.size > 0)
    notes.push(`Kyverno ignores the exceptions in ${[...ignored].join(", ")}, and so do these values.`);
  for (const one of kept) {
    problems.push(...checkException(one).map((error) => `${titleOf(one)}: ${describeError(error)}`));
  }
  return kept;
}

function configOf({ exemptNamespaces, overrides, filters }: Settings, exceptionNamespaces: string[]): ConfigInput {
  return withoutEmpty({
    exemptNamespaces,
    overrides: overrides.map((where) => ({ rules: [EVERY_POLICY], where, mode: "off" as const })),
    policies: {
      enabled: true,
      mode: "audit",
      ...withoutEmpty({ exceptionNamespaces, filters: withoutEmpty(filters) }),
    },
  } as const);
}

function withoutEmpty<T extends object>(fields: T): Partial<T> {
  const filled = Object.entries(fields).filter(([, value]) => Object.keys((value as object) ?? {}).length > 0);
  return Object.fromEntries(filled) as Partial<T>;
}

/**
 * The rights for the chart's values. Tenants' policies and wildcards are left out, so that neither widens them
 * unreviewed.
 */
function rightsOfAll(policies: readonly Assessment[]): Partial<Rights> {
  const ofCluster = policies.filter(({ namespace }) => !namespace);
  const all = (key: keyof Rights) =>
    merged(ofCluster.flatMap(({ rights }) => rights[key]).filter((rule) => !isOpenEnded(rule)));
  return withoutEmpty({ lookups: all("lookups"), audits: all("audits"), generation: all("generation") });
}

/** The policies for which there would be no room, by title. The oldest have room first. */
function pastLimits(objects: readonly RawObject[]) {
  const ageOf = ({ metadata }: RawObject) => String(metadata?.creationTimestamp ?? "");
  const oldestFirst = objects.toSorted((a, b) => ageOf(a).localeCompare(ageOf(b)));
  const homes = groupBy(oldestFirst, ({ metadata }) => metadata?.namespace ?? "");
  const sizeOf = (object: RawObject) => ({ id: titleOf(object), bytes: toStored(object).bytes });
  return new Map([...homes].flatMap(([namespace, all]) => [...pastQuota(all.map(sizeOf), namespace)]));
}

/** Such a policy would put a NetworkPolicy in Gatehouse's new namespace too. */
function generatesNetworkPolicies({ background }: Prepared): boolean {
  const writes = background.flatMap((rule) => (rule.background.does === "generate" ? rule.background.writes : []));
  return writes.some(({ kind }) => kind.kind.endsWith("NetworkPolicy"));
}
