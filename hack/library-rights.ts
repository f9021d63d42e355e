// Writes the library's rights for both installers: npx jiti hack/library-rights.ts
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Document, isCollection, isScalar, visit } from "yaml";
import { rbacFor } from "../server/bundle/rbac.ts";
import { DEFAULT_INSTALLATION } from "../server/config/installation.ts";
import type { Rights } from "../server/ruleset/rights.ts";
import { configWith, LIBRARY, rightsFor } from "../test/helm/rights.ts";

/** Each component, with one of the rules that need exactly its rights. */
const COMPONENTS = {
  workloads: "pod-security",
  "long-running-workloads": "required-probes",
  "pod-mutators": "default-resources",
  services: "service-types",
  ingresses: "ingress-snippets",
  "disruption-budgets": "drainable-budgets",
  rbac: "rbac-limits",
  "deletion-protection": "deletion-protection",
};

const ROOT = fileURLToPath(new URL("..", import.meta.url));

function write(file: string, ...values: object[]) {
  const documents = values.map((value) => {
    const document = new Document(value, { aliasDuplicateObjects: false });
    visit(document, {
      Seq: (_, list) => void (list.flow = list.items.every(isScalar)),
      Map: (_, map) => void (map.flow = map.has("kind") && !map.items.some(({ value }) => isCollection(value))),
    });
    return document.toString({ lineWidth: 120, flowCollectionPadding: false });
  });
  writeFileSync(ROOT + file, `# Written by hack/library-rights.ts.\n${documents.join("---\n")}`);
}

/** A bundle's roles, under names that let several components go together. */
function manifestsOf(name: string, rights: Rights): object[] {
  const json = JSON.stringify(rbacFor(rights, DEFAULT_INSTALLATION));
  return JSON.parse(json.replaceAll("gatehouse-rules", name)) as object[];
}

rmSync(`${ROOT}overlays/components/rights`, { recursive: true, force: true });
for (const [component, rule] of Object.entries(COMPONENTS)) {
  const folder = `overlays/components/rights/${component}`;
  mkdirSync(ROOT + folder, { recursive: true });
  write(`${folder}/rbac.yaml`, ...manifestsOf(`gatehouse-library-${component}`, await rightsFor(configWith(rule))));
  write(`${folder}/kustomization.yaml`, {
    apiVersion: "kustomize.config.k8s.io/v1alpha1",
    kind: "Component",
    resources: ["rbac.yaml"],
  });
}

const byRule = await Promise.all(LIBRARY.map(async (rule) => [rule, await rightsFor(configWith(rule))]));
write("charts/gatehouse/library-rights.yaml", Object.fromEntries(byRule));
