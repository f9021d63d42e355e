// It runs kubectl, which comes with the API server.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../../test/scratch.ts";
import { CRD_KIND, gatewayCrdsFrom } from "./gateway-crds.ts";

const crd = (name) => `apiVersion: apiextensions.k8s.io/v1\nkind: ${CRD_KIND}\nmetadata: {name: ${name}}\n`;
const POLICY = "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingAdmissionPolicy\nmetadata: {name: p}\n";

async function namesIn(files: Record<string, string>) {
  const dir = scratchDir();
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), text);
  }
  return (await gatewayCrdsFrom(dir)).map(({ metadata }) => metadata.name);
}

test("a plain folder gives the CRDs in its files", async () => {
  expect(await namesIn({ "a.yaml": crd("a"), "b.yml": crd("b"), "p.yaml": POLICY, README: "?" })).toEqual(["a", "b"]);
});

test("a folder with a kustomization gives the CRDs that it lists, wherever they are", async () => {
  const files = {
    "kustomization.yaml": "resources:\n- a.yaml\n- standard/b.yaml\n- more\n- p.yaml\n",
    "a.yaml": crd("a"),
    "unlisted.yaml": crd("unlisted"),
    "standard/b.yaml": crd("b"),
    "more/kustomization.yaml": "resources: [c.yaml]\n",
    "more/c.yaml": crd("c"),
    "p.yaml": POLICY,
  };
  expect(await namesIn(files)).toEqual(["a", "b", "c"]);
});

test("a kustomization that cannot be built is an error that names the cause", async () => {
  const files = { "kustomization.yaml": "resources: [missing.yaml]\n" };
  await expect(namesIn(files)).rejects.toThrow(/cannot read Gateway API's CRDs[^]*missing\.yaml/);
});
