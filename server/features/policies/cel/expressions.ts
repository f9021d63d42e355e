// Compiles the expressions of one policy, and notes what is wrong with them and what they read.
import { CelError, childrenOf, dottedName, type Environment, type Node, type Program } from "../../../cel/cel.ts";
import { literalText } from "../../../cel/syntax/tree.ts";
import type { Path } from "../../../manifests/yaml.ts";
import { fieldError } from "../field-errors.ts";
import type { LanguageOptions } from "../policy.ts";
import { noReads, type Reads } from "../world.ts";
import type { Named } from "./schemas.ts";
import { sharingKeyOf } from "./shared-variables.ts";

export interface Expression {
  /** Its path in the policy. */
  field: string;
  program: Program;
  /** Set for a variable whose value other policies may share. */
  sharingKey?: string;
}

const VERBS = { Get: "get", List: "list", Post: "create" } as const;

/** By the name with which an expression reaches it. */
const WORLD_METHODS = {
  authorizer: "authorize",
  globalContext: "globalContext",
  http: "http",
  "image.GetMetadata": "imageData",
} as const;

export class Expressions {
  readonly reads: Reads;
  readonly variables = new Map<string, Expression>();
  readonly #options: Pick<LanguageOptions, "errors" | "namespace">;
  readonly #places: Record<string, Path>;
  #environment: Environment;

  /** `places` has the path of each list that is not right under `spec`, by the name that it would have there. */
  constructor(
    environment: Environment,
    options: Omit<LanguageOptions, "served">,
    reads = noReads(),
    places: Record<string, Path> = {},
  ) {
    this.#places = places;
    this.#environment = environment;
    this.#options = options;
    this.reads = reads;
  }

  /** Each may read those before it, and every later expression may read them all. */
  declare(variables: readonly Named[]): void {
    const types = new Map<string, string>();
    const base = this.#environment;
    for (const [index, { name, expression }] of variables.entries()) {
      const compiled = this.compile(expression, ["spec", "variables", index, "expression"]);
      if (types.has(name))
        this.refuse(["spec", "variables", index, "name"], "An earlier variable has it.", "Rename one.");
      else this.variables.set(name, { sharingKey: sharingKeyOf(compiled.program), ...compiled });
      types.set(name, compiled.program.type);
      this.#environment = base.extend({ variables: { variables: Object.fromEntries(types) } });
    }
  }

  conditions(conditions: readonly Named[]): Expression[] {
    return conditions.map(({ expression }, index) =>
      this.compile(expression, ["spec", "matchConditions", index, "expression"], "bool"),
    );
  }

  /** One that does not compile gives a placeholder, so that the rest can be checked. It never runs. */
  compile(source: string, path: Path, returns?: string): Expression {
    const { field } = fieldError(this.#placed(path), "");
    try {
      const program = this.#environment.compile(source, { returns });
      this.#noteReads({ field, program });
      if (program.uses.functions.has("globalContext.Get")) this.#noteEntries(program.tree, path);
      return { field, program };
    } catch (error) {
      if (!(error instanceof CelError)) throw error;
      this.refuse(path, error.message.replace(/(?<![.?])$/, "."), "Mend the expression.");
      return { field, program: this.#environment.compile("dyn(null)") };
    }
  }

  refuse(path: Path, cause: string, remedy: string): void {
    this.#options.errors.push(fieldError(this.#placed(path), cause, remedy));
  }

  #placed(path: Path): Path {
    const place = this.#places[String(path[1])];
    return place ? [...place, ...path.slice(2)] : path;
  }

  #noteReads({ field, program: { uses, tree } }: Expression): void {
    const { reads } = this;
    for (const library of uses.libraries) reads.libraries.add(library);
    if (uses.variables.has("namespaceObject")) reads.uses.namespace ??= field;
    const names = [...uses.variables, ...uses.functions];
    for (const [prefix, method] of Object.entries(WORLD_METHODS)) {
      if (names.some((name) => name === prefix || name.startsWith(`${prefix}.`))) reads.uses[method] ??= field;
    }
    if (uses.libraries.has("resource")) this.#noteLookups(tree, field);
  }

  #noteEntries(node: Node, path: Path): void {
    for (const child of childrenOf(node)) this.#noteEntries(child, path);
    if (node.kind !== "call" || !node.target || dottedName(node.target) !== "globalContext") return;
    (this.reads.entries ??= []).push({ name: node.args.map(literalText)[0], path });
  }

  #noteLookups(node: Node, field: string): void {
    for (const child of childrenOf(node)) this.#noteLookups(child, field);
    if (node.kind !== "call" || !node.target || dottedName(node.target) !== "resource") return;
    const verb = VERBS[node.name as keyof typeof VERBS];
    if (!verb) return;
    const [apiVersion, resource, namespace, last] = node.args.map(literalText);
    const name = verb === "get" ? last : undefined;
    // A first argument that is computed may be a whole `resource.ToGVR`, and then the others have moved.
    const place = apiVersion === undefined ? {} : { apiVersion, resource, namespace, ...(name && { name }) };
    const own = this.#options.namespace;
    this.reads.lookups.push({ verb, ...place, ...(own && { namespace: own }), field });
  }
}
