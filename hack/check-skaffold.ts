// Checks skaffold.yaml against Skaffold's JSON schema, whose path is in SKAFFOLD_SCHEMA.
import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { parse } from "yaml";

const schemaFile = process.env.SKAFFOLD_SCHEMA;
if (!schemaFile) {
  console.error("Set SKAFFOLD_SCHEMA to Skaffold's v4beta13.json.");
  process.exit(2);
}

// The schema has keywords of its own, for editors.
const ajv = new Ajv({ strict: false, allErrors: true });
const schema = JSON.parse(readFileSync(schemaFile, "utf8"));
const config = parse(readFileSync(new URL("../skaffold.yaml", import.meta.url), "utf8"));

if (!ajv.validate(schema, config)) {
  console.error(ajv.errorsText(ajv.errors, { dataVar: "skaffold.yaml#", separator: "\n" }));
  process.exit(1);
}
console.log("skaffold.yaml matches its schema");
