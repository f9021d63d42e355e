import { loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { readOnDemand } from "../explain/cluster-state.ts";
import { explain } from "../explain/explain.ts";
import { aboutKind, aboutManifest, aboutNamespace, type Question } from "../explain/question.ts";
import { formatText } from "../explain/text.ts";
import { connect, type KubeClient } from "../kube/client.ts";
import { kinds } from "../kube/kinds.ts";
import type { RawObject } from "../kube/object.ts";
import { place, kindsIn } from "../offline/apply.ts";
import { schemasOf } from "../offline/check.ts";
import { readInput } from "../offline/input.ts";
import { stateOf } from "../rules/state.ts";
import { deadOverrides } from "../ruleset/dead-overrides.ts";
import { knownRulesAmong } from "../ruleset/known-rule.ts";
import { loadRuleSet, type LoadedRuleSet } from "../ruleset/load.ts";
import { withStoredRules } from "../ruleset/stored-rules.ts";
import { UsageError } from "../support/errors.ts";
import { formatJson, printable } from "../support/text.ts";
import { FEATURES } from "./features.ts";
import { finish } from "./finish.ts";
import { runnableConfigFor, type ConfigFlags } from "./installed-config.ts";

export interface ExplainFlags extends ConfigFlags {
  namespace: string;
  filename: string[];
  with: string[];
  policies: string[];
  cluster?: boolean;
  as?: string;
  asGroup: string[];
  output: "text" | "json";
}

export async function run(kind: string | undefined, flags: ExplainFlags): Promise<void> {
  if (kind !== undefined && flags.filename.length > 0) throw new UsageError("give a kind or -f, and not both.");
  const hasFiles = flags.config !== undefined || flags.policies.length > 0;
  const readsCluster = !hasFiles || Boolean(flags.cluster ?? flags.kubeconfig ?? flags.context);
  if (readsCluster && flags.with.length + flags.policies.length > 0) {
    throw new UsageError(
      "--with and --policies stand in for a cluster. Use them with no cluster's flags, and with --config.",
    );
  }
  const config = readsCluster ? await runnableConfigFor(flags, "explain") : await loadConfig(flags.config, FEATURES);
  // As for `check`: whoever gives policies and no Config has not asked for the built-in rules.
  const base = await loadRuleSet(config, readsCluster || flags.config ? FEATURES : []);
  const [written, beside] = [await objectsIn(flags.filename, base), await objectsIn(flags.with, base)];
  const client = readsCluster ? await connect(flags) : undefined;
  const ruleSet = await withEveryRule(base, config, [...written, ...beside], flags, client);
  const placed = [...written, ...beside].map((object) =>
    place(object, [...kindsIn(ruleSet), kinds.RoleBinding], flags.namespace),
  );
  const state = client ? readOnDemand(client) : stateOf(placed);

  const explanations = [];
  for (const question of questionsOf(kind, written, ruleSet, flags)) {
    explanations.push(await explain(question, ruleSet, config, state));
  }

  const warnings = deadOverrides(
    ruleSet.known,
    config,
    ruleSet.known.length > base.known.length || config.policies.enabled,
  );
  if (config.overrides.some(({ where }) => where?.namespaceLabels)) {
    for (const name of new Set(explanations.flatMap(({ namespace }) => namespace ?? []))) {
      const remedy = client ? "The cluster has no such namespace." : "Give its Namespace with --with.";
      if (!(await state.get(kinds.Namespace, name)))
        warnings.push(`overrides took ${name} to have no labels. ${remedy}`);
    }
  }
  for (const warning of warnings) console.error(printable(`warning: ${warning}`));
  const isJson = flags.output === "json";
  await finish(isJson ? formatJson({ writes: explanations }) : formatText(explanations, flags.namespace, config), true);
}

function questionsOf(
  kind: string | undefined,
  written: RawObject[],
  ruleSet: LoadedRuleSet,
  flags: ExplainFlags,
): Question[] {
  const hasUser = flags.as !== undefined || flags.asGroup.length > 0;
  const user = { username: flags.as ?? "gatehouse-check", groups: [...flags.asGroup, "system:authenticated"] };
  const asker = { namespace: flags.namespace, user: hasUser ? user : undefined };
  if (written.length > 0) return written.map((object) => aboutManifest(object, ruleSet, asker));
  return kind === undefined ? aboutNamespace(ruleSet, asker) : aboutKind(kind, ruleSet, asker);
}

async function objectsIn(paths: string[], ruleSet: LoadedRuleSet): Promise<RawObject[]> {
  if (paths.length === 0) return [];
  const { manifests, broken } = (await readInput(paths, [], schemasOf(ruleSet))).now;
  if (broken[0]) throw new UsageError(`${broken[0].file}:${broken[0].line}: ${broken[0].message}`);
  return manifests.map(({ object }) => object);
}

/** With the policies of the cluster, or of the files. */
async function withEveryRule(
  base: LoadedRuleSet,
  config: Config,
  objects: RawObject[],
  flags: ExplainFlags,
  client?: KubeClient,
) {
  const paths = [...config.policies.files, ...flags.policies];
  async function under(settings: Config): Promise<LoadedRuleSet> {
    if (client) return withStoredRules(base, settings, client);
    if (paths.length === 0) return base;
    const { withPolicies } = await import("../features/policies/offline/check.ts");
    const { activateAsRegistered: activate } = await import("../features/policies/offline/as-registered.ts");
    return (await withPolicies(base, settings, { paths, objects, namespace: flags.namespace, activate })).ruleSet;
  }
  const ruleSet = await under(config);
  // A policy that the Config turns off leaves no trace in the rule set.
  const mayHideSome = [...Object.values(config.rules), ...config.overrides].some(({ mode }) => mode === "off");
  const { rules } = mayHideSome ? await under({ ...config, rules: {}, overrides: [] }) : ruleSet;
  const policies = rules.filter(
    ({ name, tenant = flags.namespace }) => tenant === flags.namespace && !base.known.some((one) => one.name === name),
  );
  return { ...ruleSet, known: [...base.known, ...knownRulesAmong(policies)] };
}
