import { RULE_EXCEPTIONS, ruleExceptionSchema } from "../engine/exception.ts";
import { withoutSecrets } from "../engine/secrets.ts";
import { isKind, type KubeObject, type Resource } from "../kube/object.ts";
import type { KindSchema, Manifest, Manifests, Unreadable } from "../manifests/parse.ts";
import type { LoadedRuleSet } from "../ruleset/load.ts";
import { apply, changesBetween, kindsIn, type Applier } from "./apply.ts";
import { templateWarner } from "./custom-workloads.ts";
import { countByKind, isUnjudged, resultOf, type Report, type Result } from "./report.ts";

export interface CheckOptions extends Applier {
  /** What was there before. */
  old: readonly Manifest[];
  showMutations: boolean;
}

/** Gatehouse's own kinds, each with what its objects must meet. */
export function schemasOf({ features }: LoadedRuleSet): KindSchema[] {
  return [{ ...RULE_EXCEPTIONS, schema: ruleExceptionSchema }, ...features.flatMap(({ crds = [] }) => crds)];
}

export async function checkManifests({ manifests, broken }: Manifests, options: CheckOptions): Promise<Report> {
  const { old, showMutations, ruleSet } = options;
  const known = kindsIn(ruleSet);
  const errors = [...broken, ...manifests.flatMap((manifest) => misspelt(manifest, known))];
  // An object that cannot be read is not thereby deleted.
  const changes = changesBetween(old, manifests, options).filter(
    ({ operation }) => operation !== "DELETE" || errors.length === 0,
  );

  const mutations = showMutations ? await import("./mutations.ts") : undefined;
  const templateWarningsFor = templateWarner(ruleSet);
  const results = Array.from<Result>({ length: changes.length });
  for await (const outcome of apply(changes, options)) {
    const { operation, manifest } = outcome.change;
    const decision = withoutSecrets(outcome.decision, outcome.oldObject);
    // A generated name is made up, so an object is reported under the name that was written.
    const result = resultOf({ ...decision, object: outcome.after }, manifest, operation);
    if (operation !== "DELETE") result.warnings.push(...templateWarningsFor(manifest.object));
    results[outcome.index] = Object.assign(result, mutations?.mutationsIn(outcome));
  }

  return {
    passed: errors.length === 0 && results.every(({ verdict }) => verdict === "admitted"),
    objects: results.length,
    unjudged: countByKind(results.filter(isUnjudged)),
    results,
    errors: errors.map(({ file, line, message }) => ({ file, line, message })),
  };
}

/** No rule matches an `HttpRoute`, and that must not read as a pass. */
function misspelt({ object, file, lineOf }: Manifest, known: Resource<KubeObject>[]): Unreadable[] {
  if (known.some((resource) => isKind(object, resource))) return [];
  const written = { ...object, kind: object.kind?.toLowerCase() };
  const meant = known.find((resource) => isKind(written, { ...resource, kind: resource.kind.toLowerCase() }));
  if (!meant) return [];
  return [{ file, line: lineOf(["kind"]), message: `there is no kind ${object.kind}. Write ${meant.kind}.` }];
}
