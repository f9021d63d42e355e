// What the core is handed for each thing that it serves. `cli/features.ts` has the list.
import type { ZodType } from "zod";
import type { Config, ConfigPart } from "./config/schema.ts";
import type { ControllerContext, Duty, RulesInForce } from "./controller/duty.ts";
import type { Deadline } from "./engine/deadline.ts";
import type { AdmissionRequest } from "./kube/admission-review.ts";
import type { CacheOptions, Watched } from "./kube/cache.ts";
import type { KubeClient } from "./kube/client.ts";
import type { KubeObject, RawObject, Resource } from "./kube/object.ts";
import type { ReadBudget } from "./kube/read-budget.ts";
import type { Rule, RuleViolation } from "./rules/rule.ts";
import type { PolicyRule } from "./ruleset/rights.ts";
import type { RuleSource, RuleSourceContext } from "./ruleset/source.ts";
import type { Fields } from "./support/json.ts";

export interface Feature extends ConfigPart {
  isEnabled(config: Config): boolean;
  rules: readonly Rule[];
  /** Ready-made rules that are registered as modules are. A module of the same name wins. */
  library?: readonly Rule[];
  /** For rules that come from objects of the cluster, and so change while a replica serves. */
  ruleSource?(context: RuleSourceContext): RuleSource | undefined;
  /** Checks what its schema cannot without loading the feature's code. It rejects with a UsageError. */
  checkConfig?(config: Config): Promise<void>;
  /** Reads the files that the Config names for it, if there are any. It rejects with a UsageError. */
  readFiles?(config: Config): Promise<FeatureFiles | undefined>;
  /** What its rules read of the cluster, through `state.of`. */
  state?: StateSource;
  /** Asynchronous, so that a replica never loads the leader's code. */
  controller?(context: ControllerContext): Promise<FeatureController>;
  /** The kinds that it defines, each with what `check` demands of its objects. */
  crds?: readonly (Resource<KubeObject> & { schema?: ZodType })[];
  /** The other kinds on which the overlays grant rights for its sake. */
  rights?: readonly Resource<KubeObject>[];
  /** The folders of overlays/components that it needs, which `dev` installs. */
  components?: readonly string[];
}

export interface FeatureFiles {
  paths: string[];
  objects: RawObject[];
  /** What the replicas must be allowed to read for their sake. */
  lookups: PolicyRule[];
  /** The one file that holds the objects in a bundle. */
  bundledAs: string;
  /** The Config as it was written, but naming that file. */
  bundledConfig(written: Fields): Fields;
}

/** The ways to a feature's state, one for each place where rules run. */
export interface StateSource {
  /** For probes and `testRule`: a cluster that holds these objects, where the leader has accepted them all. */
  fromFixtures(objects: readonly RawObject[]): object;
  /** For `check`: an empty cluster, which is given each object that is admitted. */
  simulate(config: Config): SimulatedState;
  /** For `audit`: the cluster as it is now. */
  read(client: KubeClient): Promise<object>;
  /** For a replica. */
  watch(context: WatchContext): WatchedState;
}

export interface SimulatedState {
  value: object;
  /** Objects with a rank are applied before all others, the lowest first. */
  rankOf(object: RawObject): number | undefined;
  /** Hears of each object with no rank that is already stored, and of its update, before anything is applied. */
  recall?(old: RawObject, updated: RawObject): void;
  store(object: RawObject): void;
}

export interface WatchContext extends Pick<CacheOptions<never, never>, "log" | "watchSeconds"> {
  client: KubeClient;
  config: Config;
  budget: ReadBudget;
}

export interface WatchedState {
  value: object;
  caches: readonly Watched[];
  /**
   * Waits for whatever could still lift one of these violations, and resolves to whether to decide again.
   * It rejects if this replica cannot find out, and the call is then handed off.
   */
  beforeRefusal(violations: readonly RuleViolation[], request: AdmissionRequest, deadline: Deadline): Promise<boolean>;
  /** While its caches are stale: a `value` for this one request, from live reads. It rejects if there can be none. */
  readLive?(request: AdmissionRequest, deadline: Deadline): Promise<object>;
  /** What the leader, and nobody else, may ask of it at that path. */
  forLeader?: { path: string; answer: () => object };
}

export interface FeatureController {
  duties: Record<string, (context: ControllerContext) => Duty>;
  /** While this controller leads, it is told after each pass of registration what has become of those rules. */
  onRulesInForce?(rules: RulesInForce): void;
  /** Runs in followers too, until the signal aborts. */
  run(signal: AbortSignal): Promise<void>;
}

export function enabledFeatures(features: readonly Feature[], config: Config): Feature[] {
  return features.filter((feature) => feature.isEnabled(config));
}
