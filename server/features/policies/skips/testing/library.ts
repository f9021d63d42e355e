// The policies of Kyverno's public library, each with the resources of its suite.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { resource } from "../../../../kube/object.ts";
import { parseStream } from "../../../../manifests/yaml.ts";
import { compilePolicy } from "../../compile.ts";
import { isPolicy } from "../../kinds.ts";
import { servedAmong } from "../../offline/served.ts";

export const LIBRARY = process.env.KYVERNO_POLICIES;
if (!LIBRARY)
  process.stderr.write("SKIPPED: Kyverno's public policies. Set KYVERNO_POLICIES: see docs/development.md.\n");

const objectsIn = (file) =>
  parseStream(readFileSync(file)).flatMap(({ value }) => (value?.kind && value.metadata ? value : []));

export function readLibrary(folders = /./) {
  const files = readdirSync(LIBRARY, { recursive: true, encoding: "utf8" })
    .filter((file) => /\.ya?ml$/.test(file) && folders.test(file))
    .sort();
  return files
    .filter((file) => !/(^|\/)\.|artifacthub|kustomization/.test(file))
    .flatMap((file) =>
      objectsIn(join(LIBRARY, file))
        .filter(isPolicy)
        .map((object) => ({ file, object })),
    )
    .map(({ file, object }) => {
      const suite = files.filter((one) => one.startsWith(join(dirname(file), ".kyverno-test/")));
      const samples = suite
        .flatMap((one) => objectsIn(join(LIBRARY, one)))
        .filter(({ apiVersion }) => apiVersion && !apiVersion.startsWith("cli."));
      const served = withKindsOf(object, servedAmong(samples));
      return { file, object, samples, served, policy: compilePolicy(object, { served }) };
    });
}

export const isValidating = ({ object: { kind, spec } }) =>
  kind.endsWith("ValidatingPolicy") ? !kind.startsWith("Image") : spec.rules?.some(({ validate }) => validate);

/** As if the cluster had a CRD for each kind that the policy names. */
function withKindsOf({ spec }, served) {
  const filters = (spec.rules ?? []).flatMap(({ match }) => [match, ...(match.any ?? []), ...(match.all ?? [])]);
  const byKind = filters
    .flatMap(({ resources }) => resources?.kinds ?? [])
    .flatMap((text) => {
      const [, group = "example.com", version = "v1", kind] =
        /^(?:(?:([^/]+)\/)?(v\d\w*|\*)\/)?([A-Z]\w+)/.exec(text) ?? [];
      return kind && !served.some((one) => one.kind === kind)
        ? resource(`${group}/${version.replace("*", "v1")}`, kind)
        : [];
    });
  const byPlural = (spec.matchConstraints?.resourceRules ?? []).flatMap(
    ({ apiGroups: [group], apiVersions: [version], resources }) =>
      resources
        .map((text) => text.split("/")[0])
        .filter((plural) => plural !== "*" && !served.some((one) => one.plural === plural))
        .map((plural) => resource(`${group}/${version.replace("*", "v1")}`, plural, { plural })),
  );
  return [...served, ...byKind, ...byPlural];
}
