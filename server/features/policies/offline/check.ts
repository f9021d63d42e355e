// Adds policies from files to the rules that `check` runs.
import { relative } from "node:path";
import type { Config } from "../../../config/schema.ts";
import { distinctKinds, keyOf, type RawObject, type Resource } from "../../../kube/object.ts";
import type { Manifest } from "../../../manifests/parse.ts";
import { kindsIn, place } from "../../../offline/apply.ts";
import { stateOf } from "../../../rules/state.ts";
import type { LoadedRuleSet } from "../../../ruleset/load.ts";
import { withRules } from "../../../ruleset/rule-set.ts";
import { UsageError } from "../../../support/errors.ts";
import { readerIn } from "../../signatures/policies/judge.ts";
import { activatePolicy, type Surroundings } from "../activate.ts";
import { tenantErrors } from "../cluster/tenants/errors.ts";
import { describeError, type FieldError } from "../field-errors.ts";
import { withFilters } from "../filters.ts";
import type { Policy } from "../policy.ts";
import { compileFiles, objectsOf, placeOf, readManifests, sortOut } from "./files.ts";
import { servedAmong } from "./served.ts";
import { worldAmong } from "./world.ts";

export interface PolicyInput {
  paths: readonly string[];
  /** The objects that will be judged. */
  objects: readonly RawObject[];
  /** For the objects that name none. */
  namespace: string;
  activate?: typeof activatePolicy;
}

/** It rejects with a UsageError if a policy cannot run. */
export async function withPolicies(base: LoadedRuleSet, config: Config, input: PolicyInput) {
  const { paths, objects, namespace, activate = activatePolicy } = input;
  const files = sortOut(await readManifests(paths));
  if (files.policies.length === 0) {
    throw new UsageError(`there is no policy in ${paths.join(", ")}. Name a file or a folder that holds one.`);
  }
  const others = objectsOf(files.others);
  const known = [...base.rules.map(({ resource }) => resource), ...(kindsIn(base) as Resource[])];
  const served = servedAmong([...others, ...objects], known);
  const given = stateOf(others.map((object) => place(object, served, namespace)));
  for (const { object } of files.policies) object.metadata = { namespace, ...object.metadata };

  const ignored = files.exceptions.filter((exception) => !counts(exception, config, namespace));
  const exceptions = objectsOf(files.exceptions.filter((exception) => !ignored.includes(exception)));

  const policies = compileFiles(files, { served, exceptions }, (policy) => errorsInCluster(policy, served))
    .map((policy) => withFilters(policy, config, served))
    .toSorted((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
  const around: Surroundings = {
    lookups: served,
    worldOf: (context) =>
      Object.assign(worldAmong([context.state, given], served), { images: () => readerIn(context) }),
  };
  const rules = policies.flatMap((policy) => {
    if (policy.kind.endsWith("AdmissionPolicy")) return activate(policy, config, around, { ignoresExemptions: true });
    if (config.policies.mode !== "audit") return activate(policy, config, around);
    const auditing = policy.rules.map((rule) => ({ ...rule, mode: "audit" as const }));
    return activate({ ...policy, rules: auditing }, { ...config, rules: {}, overrides: [] }, around);
  });
  const ruleSet = { ...withRules(base, rules, config), lookups: distinctKinds([...base.lookups, ...served]) };
  const reason = "this PolicyException excuses nothing, since it is outside policies.exceptionNamespaces";
  return {
    ruleSet,
    warnings: [...policies.flatMap(warningsOf), ...ignored.map((one) => `${placeOf(one)}: warning: ${reason}`)],
  };
}

/** A cluster refuses a tenant's policy that reads beyond its namespace. Only a cluster can tell which versions it may match. */
function errorsInCluster(policy: Policy, served: readonly Resource[]): FieldError[] {
  if (!policy.namespace || policy.errors.length > 0) return policy.errors;
  const find = (group: string, plural: string) => served.find((one) => one.group === group && one.plural === plural);
  return tenantErrors({ ...policy, rules: [] }, [], { find });
}

/** Where a Config watches the cluster, an exception that is to be applied there counts only where it says. */
function counts({ file, object }: Manifest, { policies }: Config, fallback: string): boolean {
  if (!policies.enabled || policies.files.some((path) => !relative(path, file).startsWith(".."))) return true;
  return policies.exceptionNamespaces.includes(object.metadata?.namespace ?? fallback);
}

/** Mutators run in the order that they have in a cluster. */
const sortKey = ({ name, kind, namespace }: Policy) => [name, kind, namespace].join(" ");

function warningsOf(policy: Policy): string[] {
  const title = `warning: ${policy.kind} ${keyOf(policy)}`;
  if (policy.rules.length === 0 && policy.background.length > 0) {
    return [`${title} runs in the controller, so it judges no manifest. Run it with gatehouse test.`];
  }
  if (policy.rules.length === 0) return [`${title} has no binding, so it judges nothing. Add one to --policies.`];
  if (policy.rules.some((rule) => "judgeJson" in rule)) {
    return [`${title} is in JSON mode, so it judges no manifest. Run it with gatehouse test.`];
  }
  return (policy.warnings ?? []).map((warning) => `${title}: ${describeError(warning)}`);
}
