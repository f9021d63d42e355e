// Writes what the chart knows of the Config and the rules' options: npx jiti hack/values-schema.ts
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { RULE_NAMES, withConfigSchema } from "../charts/config-schema.ts";
import { CHART } from "../test/helm/helm.ts";

const file = join(CHART, "values.schema.json");
const schema = JSON.parse(readFileSync(file, "utf8")) as Parameters<typeof withConfigSchema>[0];
writeFileSync(file, JSON.stringify(withConfigSchema(schema)));
execFileSync("npx", ["oxfmt", file], { cwd: CHART });

writeFileSync(join(CHART, "rule-names.yaml"), `# Written by hack/values-schema.ts.\n${stringify(RULE_NAMES)}`);
