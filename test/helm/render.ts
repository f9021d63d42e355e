import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { parseAllDocuments, stringify } from "yaml";
import { findTools } from "../../server/dev/tools/tools.ts";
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

export function objectsIn({ code, stdout, stderr }: Awaited<ReturnType<typeof run>>) {
  if (code !== 0) throw new Error(stderr);
  return parseAllDocuments(stdout, { version: "1.1" }).flatMap((document) => document.toJS() ?? []);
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
