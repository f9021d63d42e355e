// The chart and the overlays are written apart, and must make the same objects.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { CHART, HELM, helm } from "../test/helm/helm.ts";
import { renderChart, renderOverlay, ROOT } from "../test/helm/render.ts";
import { run } from "../test/run.ts";
import { scratchDir } from "../test/scratch.ts";
import { RULE_NAMES, withConfigSchema } from "./config-schema.ts";

const read = (file: string) => readFileSync(join(ROOT, file), "utf8");
const config = parse(read("overlays/production/config.yaml"));

/** Each installer's own bookkeeping, which the other has no use for. */
const BOOKKEEPING =
  /^(app\.kubernetes\.io\/instance|gatehouse\.dev\/keep|helm\.sh\/.*|kustomize\.toolkit\.fluxcd\.io\/.*)$/;

/** The objects by kind and name, without the differences that are meant. */
function comparable(objects) {
  const json = JSON.stringify(objects, (key, value) => (BOOKKEEPING.test(key) ? undefined : value));
  const entries = JSON.parse(json.replace(/gatehouse-config-\w{10}/g, "gatehouse-config")).flatMap((object) => {
    const { kind, metadata, spec, data } = object;
    // Helm is given its namespace.
    if (kind === "Namespace" && metadata.name === "gatehouse-system") return [];
    // Helm keeps the CRDs by itself.
    if (metadata.name === "gatehouse-keep-crds") return [];
    metadata.labels = { "app.kubernetes.io/name": "gatehouse", ...metadata.labels };
    // The overlays leave out what is a default.
    metadata.annotations = { "gatehouse.dev/namespace": "gatehouse-system", ...metadata.annotations };
    for (const container of spec?.template?.spec.containers ?? []) container.imagePullPolicy ??= "IfNotPresent";
    if (kind === "Job") asHook(object);
    if (data?.["config.yaml"]) object.data = asInstalled(parse(data["config.yaml"]));
    return [[`${kind} ${metadata.namespace ?? ""}/${metadata.name}`, object]];
  });
  return Object.fromEntries(entries);
}

/** A hook has one name for good, expires by itself, and may share its namespace with another installation. */
function asHook({ metadata, spec }) {
  metadata.name = "gatehouse-gate";
  spec.ttlSecondsAfterFinished ??= 86400;
  const [container] = spec.template.spec.containers;
  container.args = container.args.join(" ").replace("--timeout 5m", "--webhook-config gatehouse --timeout 300s");
}

function asInstalled(config) {
  // A component cannot change the Config, so the overlay's user sets these.
  delete config.certificates;
  delete config.domains.enabled;
  delete config.policies;
  delete config.signatures;
  return { installation: { name: "gatehouse", namespace: "gatehouse-system" }, ...config };
}

const networkPolicy = { enabled: true };

/** Components, and the values that do the same. */
const PAIRS: [string[], object][] = [
  [[], {}],
  [
    ["cert-manager", "monitoring", "network-policy"],
    { certManager: { enabled: true }, monitoring: { enabled: true }, networkPolicy },
  ],
  [["network-policy", "port-9443"], { networkPolicy, webhook: { port: 9443 } }],
  [["network-policy", "host-network"], { networkPolicy, webhook: { hostNetwork: true } }],
  [["policies", "signatures", "policy-crds"], { config: { ...config, policies: { enabled: true } } }],
  [["report-crds"], { crds: { reports: true } }],
  [["pull-secrets"], { config: { ...config, signatures: { pullSecrets: true } } }],
  [["without-hostnames"], { config: { ...config, domains: { ...config.domains, enabled: false } } }],
];

test("every component is compared", () => {
  const components = readdirSync(join(ROOT, "overlays/components")).filter((name) => name !== "rights");
  expect(new Set(PAIRS.flatMap(([names]) => names))).toEqual(new Set(components));
});

test.for(readdirSync(join(CHART, "files")))("the chart has today's copy of %s", (name) => {
  const overlays = readdirSync(join(ROOT, "overlays"), { recursive: true, encoding: "utf8" });
  const original = overlays.find((file) => basename(file) === name);
  expect(read(`charts/gatehouse/files/${name}`), "Run hack/chart-files").toBe(read(`overlays/${original}`));
});

test("the chart knows today's Config, rules and options", () => {
  const remedy = "Run npx jiti hack/values-schema.ts";
  const schema = JSON.parse(read("charts/gatehouse/values.schema.json"));
  expect(schema, remedy).toEqual(withConfigSchema(schema));
  expect(parse(read("charts/gatehouse/rule-names.yaml")), remedy).toEqual(RULE_NAMES);
});

test("the chart, the production overlay and the package have one version", () => {
  const { version } = JSON.parse(read("package.json"));
  expect(parse(read("charts/gatehouse/Chart.yaml"))).toMatchObject({ version, appVersion: version });
  expect(parse(read("overlays/production/kustomization.yaml")).images).toMatchObject([{ newTag: version }]);
});

describe.skipIf(!HELM)("the chart", () => {
  test.for(PAIRS)("makes what production does with the components %j", async ([components, values]) => {
    const [chart, overlay] = await Promise.all([renderChart({ config, ...values }), renderOverlay(components)]);
    // Helm keeps a CRD that has left the release. Kustomize's has to stay in the overlay.
    const isKept = ({ kind, metadata }) => kind === "CustomResourceDefinition" && metadata.name.startsWith("domain");
    const wanted = components.includes("without-hostnames") ? overlay.filter((object) => !isKept(object)) : overlay;
    expect(comparable(chart)).toEqual(comparable(wanted));
  });

  test("passes helm lint", async () => {
    expect(await helm(["lint", "--strict", CHART])).toMatchObject({ code: 0, stderr: "" });
  });

  test("and the overlays work from the packed package", async () => {
    const dir = scratchDir();
    const { stdout } = await run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", dir], {
      cwd: ROOT,
    });
    expect(await run("tar", ["-xf", stdout.trim().split("\n").at(-1)!], { cwd: dir })).toMatchObject({ code: 0 });
    const root = join(dir, "package");
    const chart = join(root, "charts/gatehouse");
    const [components, values] = PAIRS[1]!;

    expect(await helm(["lint", "--strict", chart])).toMatchObject({ code: 0, stderr: "" });
    const rendered = await renderChart({ config, ...values }, { chart });
    expect(comparable(rendered)).toEqual(comparable(await renderOverlay(components, root)));
  });
});
