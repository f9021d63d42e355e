import { copyFileSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, relative, resolve } from "node:path";
import { parse, stringify } from "yaml";
import { SYSTEM_NAMESPACE, WEBHOOK } from "../../test/names.ts";
import { kubectl, ROOT } from "./cluster.ts";

/** What a user would write on top of one of our overlays. */
export interface Variant {
  /** The root of the last release, to take its overlay and its image in place of today's. */
  release?: string;
  /** A folder of this repository. */
  base?: string;
  /** Sections that replace those in the base's Config. */
  config?: object;
  /** Rule modules, by paths from this repository, for the ConfigMap and the Config. */
  modules?: string[];
  /** More manifests, by paths from this repository. */
  resources?: string[];
  /** Folders of `overlays/components`. */
  components?: string[];
  /** JSON Patch operations on the webhook's Deployment. */
  webhookPatch?: object[];
  replicas?: number;
}

export const CONTAINER = "/spec/template/spec/containers/0";

/** The drain's flags only shorten its wait. This takes out the rest too: calls in flight, and the last hand-offs. */
const EXIT_ON_SIGTERM = "--import=data:text/javascript,process.on('SIGTERM',()=>process.exit())";
const NO_DRAIN = [
  { op: "test", path: `${CONTAINER}/env/0/name`, value: "NODE_OPTIONS" },
  { op: "replace", path: `${CONTAINER}/env/0/value`, value: EXIT_ON_SIGTERM },
];

export const apply = (variant: Variant = {}) => kubectlOn(variant, "apply");

const KEEP = "gatehouse.dev/keep";

export const uninstall = (variant: Variant = {}) =>
  kubectlOn(variant, "delete", `--selector=!${KEEP}`, "--ignore-not-found", "--timeout=3m");

/** Uninstalls, and deletes the CRDs and so every Domain. */
export async function purge(variant: Variant = {}): Promise<void> {
  await uninstall(variant);
  const crds = (await kubectl("get", "crds", `--selector=${KEEP}`, "-o=name")).split("\n").filter(Boolean);
  if (crds.length === 0) return;
  await kubectl("label", ...crds, `${KEEP}-`);
  await kubectl("delete", ...crds, "--timeout=3m");
}

async function kubectlOn(variant: Variant, ...command: string[]): Promise<string> {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "gatehouse-overlay-")));
  try {
    writeOverlay(dir, variant);
    return await kubectl(...command, "-k", dir);
  } finally {
    rmSync(dir, { recursive: true });
  }
}

function writeOverlay(dir: string, variant: Variant) {
  const {
    base = "overlays/e2e",
    config,
    modules = [],
    resources = [],
    components = [],
    webhookPatch = [],
    replicas,
  } = variant;
  const copy = (file: string) => {
    copyFileSync(resolve(ROOT, file), join(dir, basename(file)));
    return basename(file);
  };
  const baseDir = join(variant.release ?? ROOT, base);
  const image = variant.release ? "gatehouse:release" : process.env.E2E_IMAGE || "gatehouse:e2e";
  const [, newName, newTag] = /^(.+):(.+)$/.exec(image) ?? [];
  const operations = [...webhookPatch, ...(process.env.E2E_NO_DRAIN ? NO_DRAIN : [])];
  const patch = { target: { kind: "Deployment", name: WEBHOOK }, patch: JSON.stringify(operations) };
  const moduleFiles = modules.map(copy);
  const files = ["config.yaml", ...moduleFiles];
  const configMap = { name: "gatehouse-config", namespace: SYSTEM_NAMESPACE, behavior: "merge", files };
  const kustomization = {
    sortOptions: { order: "fifo" },
    resources: [relative(dir, baseDir), ...resources.map(copy)],
    components: components.map((name) => relative(dir, join(ROOT, "overlays/components", name))),
    images: [{ name: "gatehouse", newName, newTag }],
    replicas: replicas ? [{ name: WEBHOOK, count: replicas }] : [],
    patches: operations.length > 0 ? [patch] : [],
    configMapGenerator: config || modules.length > 0 ? [configMap] : [],
  };
  const baseConfig = parse(readFileSync(join(baseDir, "config.yaml"), "utf8"));
  writeFileSync(join(dir, "kustomization.yaml"), stringify(kustomization));
  writeFileSync(join(dir, "config.yaml"), stringify({ ...baseConfig, modules: moduleFiles, ...config }));
}
