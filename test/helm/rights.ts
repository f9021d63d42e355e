import { FEATURES } from "../../server/cli/features.ts";
import { parseConfig } from "../../server/config/load.ts";
import { loadRuleSet } from "../../server/ruleset/load.ts";
import { rightsOf } from "../../server/ruleset/rights.ts";

export const LIBRARY = [...new Set(FEATURES.flatMap(({ library = [] }) => library.map(({ name }) => name)))];

const REQUIRED_OPTIONS: Record<string, object> = {
  "allowed-registries": { registries: ["registry.example.com"] },
  "required-labels": { labels: ["team"] },
  "signed-images": { images: ["registry.example.com"], keys: ["k8s://cosign"] },
  "image-mirror": { mirrors: { "docker.io": "mirror.example.com" } },
};

/** The least Config that turns this library rule on. */
export const configWith = (rule: string) => ({ rules: { [rule]: REQUIRED_OPTIONS[rule] ?? {} } });

export async function rightsFor(config: object) {
  return rightsOf(await loadRuleSet(parseConfig(config, FEATURES), FEATURES));
}
