import { resolve } from "node:path";
import type { Config } from "../../config/schema.ts";
import type { Feature } from "../../feature.ts";
import type { RuleSource, RuleSourceContext } from "../../ruleset/source.ts";
import { policiesConfig } from "./config.ts";

const isEnabled = ({ policies: { enabled, files } }: Config) => enabled || files.length > 0;

/** Runs policies that are objects of the cluster, or files beside the Config. While it is off, none of their code is loaded. */
export const policies: Feature = {
  config: policiesConfig.shape,
  locateFiles: (config, dir) => {
    const files = config.policies.files.map((file) => resolve(dir, file));
    return { ...config, policies: { ...config.policies, files } };
  },
  isEnabled,
  rules: [],
  ruleSource,
  readFiles: async (config) => (await import("./cluster/files.ts")).readFiles(config),
  components: ["policies", "policy-crds"],
  controller: async (context) => (await import("./cluster/status-duty.ts")).statusController(context),
};

function ruleSource(context: RuleSourceContext): RuleSource | undefined {
  if (!isEnabled(context.config)) return undefined;
  let source: RuleSource | undefined;
  return {
    get outbox() {
      return source?.outbox;
    },
    isLoading: () => source?.isLoading() ?? true,
    async run(signal) {
      const { PolicySource } = await import("./cluster/source.ts");
      source = new PolicySource(context);
      await source.run(signal);
    },
  };
}
