import { parseConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { Deadline } from "../engine/deadline.ts";
import { enabledFeatures, type Feature, type FeatureFiles } from "../feature.ts";
import { stateOf } from "../rules/state.ts";
import { UsageError } from "../support/errors.ts";
import { printable } from "../support/text.ts";
import { SECOND } from "../support/time.ts";
import { VERSION } from "../support/version.ts";
import type { WorkerPool } from "../workers/pool.ts";
import { exceptionRule } from "./exception-rule.ts";
import { activateAll, ruleSetOf, type RuleSet } from "./rule-set.ts";
import { selfTest, type Fixtures } from "./self-test.ts";
import { BUILT_IN, LIBRARY } from "./traits.ts";

export interface LoadedRuleSet extends RuleSet {
  /** Those that the Config has enabled. */
  features: readonly Feature[];
  fixtures: Fixtures;
  /** The modules, all that they import, and the features' files. */
  files: string[];
  featureFiles?: FeatureFiles[];
  /** Where the modules' rules run, if there are any. */
  workers?: WorkerPool;
}

/** The features' rules and those of the Config's modules. It rejects with a UsageError that says what is wrong. */
export async function loadRuleSet(config: Config, all: readonly Feature[]): Promise<LoadedRuleSet> {
  const features = enabledFeatures(all, config);
  for (const feature of features) await feature.checkConfig?.(config);
  const { description, workers } = config.modules.length > 0 ? await loadModules(config) : {};
  const { known: ofModules = [], digest = "", files = [] } = description ?? {};
  const modules = { known: ofModules, active: workers?.rules ?? [], sources: [digest] };
  const read = await Promise.all(features.map(async (feature) => feature.readFiles?.(config)));
  const featureFiles = read.filter((one) => one !== undefined);
  const library = features
    .flatMap((feature) => feature.library ?? [])
    .filter(({ name }) => !ofModules.some((rule) => rule.name === name));
  const ofLibrary = activateAll(library, config, LIBRARY);
  // A validator and its mutator may share a name, and so their settings. The validator comes first.
  const once = ofLibrary.known.filter(({ name }, index) => library.findIndex((rule) => rule.name === name) === index);
  const parts = [
    activateAll(
      features.flatMap(({ rules }) => rules),
      config,
      BUILT_IN,
    ),
    { ...ofLibrary, known: once },
    modules,
  ];
  const names = parts.flatMap((part) => part.known).map(({ name }) => name);
  const known = { names, active: parts.flatMap((part) => part.active) };
  const core = activateAll([exceptionRule(() => known)], config, BUILT_IN);
  const ruleSet = ruleSetOf([core, ...parts], config, [
    VERSION,
    ...featureFiles.map(({ objects }) => JSON.stringify(objects)),
  ]);
  await checkModulesCel(ruleSet);
  const paths = [...files, ...featureFiles.flatMap((one) => one.paths)];
  return { ...ruleSet, features, fixtures: fixturesOf(all), files: paths, featureFiles, workers };
}

async function loadModules(config: Config) {
  const [{ compileModules }, { WorkerPool }] = await Promise.all([
    import("../workers/compile.ts"),
    import("../workers/pool.ts"),
  ]);
  const description = await compileModules(config);
  return { description, workers: new WorkerPool(config, description) };
}

/** Tries each rule on its probe. A replica would say the same, but only in its log, and stay unready. */
export async function proveRuleSet({ rules, fixtures }: Pick<LoadedRuleSet, "rules" | "fixtures">): Promise<void> {
  // Long enough for a worker to start on a busy machine.
  const deadline = new Deadline(30 * SECOND);
  const problems = await selfTest(rules, fixtures, deadline, { checkSkipIf: true }).finally(() => deadline.release());
  if (problems.length > 0) throw new UsageError([...new Set(problems)].map(printable).join("\n"));
}

export function fixturesOf(features: readonly Feature[]): Fixtures {
  return {
    config: parseConfig({}, features),
    stateOf: (objects) =>
      stateOf(
        objects,
        features.flatMap(({ state }) => state?.fromFixtures(objects) ?? []),
      ),
  };
}

export async function checkModulesCel({ rules }: RuleSet): Promise<void> {
  for (const rule of rules) {
    const hasCel = rule.matchConditions.length > 0 || rule.variants.some(({ skipIf }) => skipIf !== undefined);
    if (rule.getsCopies && hasCel) (await import("./check-expressions.ts")).checkExpressions(rule);
  }
}
