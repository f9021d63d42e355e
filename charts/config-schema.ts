// What the chart knows of the Config, derived from the code. hack/values-schema.ts writes it into the chart.
import { RE2JS } from "re2js";
import { z } from "zod";
import { FEATURES } from "../server/cli/features.ts";
import { configSchemaWith, MODES, ON_ERROR } from "../server/config/schema.ts";
import { exceptionRule } from "../server/ruleset/exception-rule.ts";

type Schema = z.core.JSONSchema.JSONSchema;

/** A validator and a mutator that share a name share their options too. */
const LIBRARY = [...new Map(FEATURES.flatMap(({ library = [] }) => library).map((rule) => [rule.name, rule])).values()];
const RULES = [exceptionRule(() => ({ names: [], active: [] })), ...FEATURES.flatMap(({ rules }) => rules), ...LIBRARY];

export const RULE_NAMES = RULES.map(({ name }) => name).toSorted();

/** The chart's schema, with the parts that describe `config` made afresh. */
export function withConfigSchema(values: Schema): Schema {
  const config = forHelm(configSchemaWith(FEATURES));
  return { ...values, properties: { ...values.properties, config }, allOf: RULES.map(settingsOf) };
}

function settingsOf(rule: (typeof RULES)[number]): Schema {
  const { required, ...options } = forHelm(rule.options ?? z.strictObject({}));
  const common = forHelm(z.object({ mode: z.enum(MODES), onError: z.enum(ON_ERROR) })).properties;
  const isOff = { required: ["mode"], ...having("mode", { enum: ["off", false] }) };
  const own = {
    ...options,
    type: ["object", "null"],
    properties: { ...common, ...options.properties },
    ...(required && { if: isOff, else: { required } }),
  } as Schema;
  // An override's options are laid over the rule's own, so none is required there.
  const override = implies(having("rules", { contains: { const: rule.name } }), having("options", options));
  const checks = having("config", {
    properties: { rules: having(rule.name, own), overrides: { items: override } },
  });
  return LIBRARY.includes(rule) ? implies(noModuleReplaces(rule.name), checks) : checks;
}

/** A module may take a library rule's name and have other options. One outside the values cannot be read. */
function noModuleReplaces(name: string): Schema {
  return {
    properties: {
      modules: { additionalProperties: { not: { pattern: `["'\`]${name}["'\`]` } } },
      config: having("modules", { items: { not: { pattern: "^(/|[.][.]/)" } } }),
    },
  };
}

const having = (field: string, schema: Schema): Schema => ({ properties: { [field]: schema } });

const implies = (condition: Schema, result: Schema): Schema => ({ if: { not: condition }, else: result });

/** What may be written, as Helm reads it. What JSON Schema cannot say is left to the pods. */
function forHelm(schema: z.ZodType): Schema {
  const { $schema: _, ...converted } = z.toJSONSchema(schema, {
    target: "draft-7",
    io: "input",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      if (!(zodSchema instanceof z.ZodObject)) return;
      // Zod takes a field that is preprocessed for required, even where it may be left out.
      const required = jsonSchema.required?.filter((field) => !z.safeParse(zodSchema.shape[field], undefined).success);
      if (required?.length) jsonSchema.required = required;
      else delete jsonSchema.required;
    },
  });
  adapt(converted);
  return converted;
}

function adapt(schema: Schema): void {
  delete schema.default;
  delete schema.format;
  if (schema.pattern && !isGoPattern(schema.pattern)) delete schema.pattern;
  // The enum is enough, and Helm reads YAML 1.1, in which `off` means false.
  if (schema.enum) delete schema.type;
  if (schema.enum?.includes("off")) schema.enum = [...schema.enum, false];

  const fields = [...Object.values(schema.properties ?? {}), schema.additionalProperties].filter(isSchema);
  const others = [schema.items, schema.propertyNames, schema.anyOf, schema.oneOf, schema.allOf].flat().filter(isSchema);
  for (const part of [...fields, ...others]) adapt(part);
  // In Helm, null takes a value out.
  for (const field of fields) {
    if (field.type) Object.assign(field, { type: [...new Set([field.type, "null"].flat())] });
    if (field.enum) field.enum = [...field.enum, null];
    field.anyOf?.push({ type: "null" });
  }
}

const isSchema = (part: unknown): part is Schema => typeof part === "object" && part !== null;

function isGoPattern(pattern: string): boolean {
  try {
    RE2JS.compile(pattern);
    return true;
  } catch {
    return false;
  }
}
