// A small feature whose rules change while a replica serves: each labelled ConfigMap holds one.
import type { Feature } from "../../feature.ts";
import { WatchCache } from "../../kube/cache.ts";
import { kinds } from "../../kube/kinds.ts";
import type { RawObject, Resource } from "../../kube/object.ts";
import { activateCompiled, type CompiledRule } from "../../ruleset/revision.ts";

export const RULE_LABEL = "example.test/rule";

export interface RuleSpec extends Pick<CompiledRule, "mode" | "onError" | "skipIf"> {
  generation: number;
  match: CompiledRule["match"];
  /** It refuses an object that has this label. */
  forbids?: string;
  /** Unless the object's namespace holds one of this kind. */
  unless?: Resource;
  /** Or else it adds this to the annotation `trail`, which is not idempotent. */
  appends?: string;
}

function compile(name: string, spec: RuleSpec): CompiledRule {
  const { generation: _, forbids, unless, appends, ...settings } = spec;
  if (!forbids) {
    const mutate = ({ metadata = {} }: RawObject) => {
      metadata.annotations = { ...metadata.annotations, trail: `${metadata.annotations?.["trail"] ?? ""}${appends}` };
    };
    return { name, ...settings, mutate };
  }
  return {
    name,
    ...settings,
    lookups: unless ? [unless] : [],
    ratchet: false,
    validate({ metadata }, { state, namespace, kind }) {
      if (!metadata?.labels?.[forbids] || (unless && state.list(unless, namespace).length > 0)) return [];
      return [{ code: "label", field: "metadata.labels", message: `This ${kind} is ${forbids}.`, remedy: "Mend it." }];
    },
  };
}

/** Each change reaches the rules once `lag` has resolved, in the order in which they were made. */
export function configMapRules(lag: () => Promise<void> | void = () => {}): Feature {
  return {
    config: {},
    isEnabled: () => true,
    rules: [],
    ruleSource({ client, config, log, current }) {
      const cache = new WatchCache(client, kinds.ConfigMap, {
        log,
        labelSelector: RULE_LABEL,
        keep: ({ metadata, data }) => ({
          name: metadata?.name ?? "",
          spec: JSON.parse(data?.["spec"] ?? "") as RuleSpec,
        }),
      });
      let applied = Promise.resolve();
      let pending = 0;
      cache.onChange((id, now) => {
        const rules = now ? activateCompiled(compile(now.name, now.spec), config) : [];
        const apply = () => (now ? current.set(id, { generation: now.spec.generation, rules }) : current.delete(id));
        pending++;
        applied = applied
          .then(lag)
          .then(apply)
          .finally(() => pending--);
      });
      return { run: (signal) => cache.run(signal), isLoading: () => !cache.loaded || pending > 0 };
    },
  };
}
