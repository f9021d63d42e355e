import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { findTools } from "../../server/dev/tools/tools.ts";
import type { RawObject } from "../../server/kube/object.ts";
import { readSource, sourcesIn } from "../../server/manifests/stream.ts";
import { run } from "../run.ts";
import { CHART, helm } from "./helm.ts";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Holds the file for as long as `use` runs. */
export async function withFile<T>(name: string, content: object | string, use: (file: string) => Promise<T>) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "gatehouse-render-")));
  try {
    writeFileSync(join(dir, name), typeof content === "string" ? content : JSON.stringify(content));
    return await use(join(dir, name));
  } finally {
    rmSync(dir, { recursive: true });
  }
}

/** As kubectl reads them. */
export function objectsIn({ code, stdout, stderr }: Awaited<ReturnType<typeof run>>) {
  if (code !== 0) throw new Error(stderr);
  return [...sourcesIn(Buffer.from(stdout))].flatMap((source) => {
    const { value, warnings: [warning] = [] } = readSource(source) ?? {};
    if (warning) throw new Error(`line ${warning.line} ${warning.message}`);
    return value ? [value as RawObject] : [];
  });
}

/** What `helm template` makes of these values. */
export function renderChart(
  values: object | string = {},
  { release = "gatehouse", namespace = "gatehouse-system", chart = CHART } = {},
) {
  return withFile("values.yaml", values, async (file) =>
    objectsIn(await helm(["template", release, chart, "--namespace", namespace, "--values", file])),
  );
}

/** What kustomize makes of overlays/production with these components. */
export function renderOverlay(components: string[] = [], root = ROOT) {
  return withFile("kustomization.yaml", "", async (file) => {
    const dir = join(file, "..");
    const from = (folder: string) => relative(dir, join(root, "overlays", folder));
    const kustomization = {
      resources: [from("production")],
      components: components.map((name) => from(`components/${name}`)),
    };
    writeFileSync(file, stringify(kustomization));
    return objectsIn(await run((await findTools()).kubectl, ["kustomize", dir], { env: {} }));
  });
}

export function find(objects: ReturnType<typeof objectsIn>, kind: string, name?: string) {
  return objects.find((object) => object.kind === kind && (!name || object.metadata.name === name));
}
