import { join } from "node:path";
import { fieldsOf } from "../support/json.ts";
import type { Bundle } from "./bundle.ts";
import { MODULE_FILE } from "./compile.ts";
import { toYaml, type Output } from "./output.ts";
import { rbacFor } from "./rbac.ts";

/** A values file for charts/gatehouse. */
function helm({ config, modules, rights }: Bundle, file: string): Output {
  // A rule's bare name turns it on in a Config, and in Helm null would take it out.
  const named = Object.entries(fieldsOf(config["rules"])).map(([name, settings]) => [name, settings ?? {}] as const);
  const rules = named.length > 0 ? Object.fromEntries(named) : undefined;
  return { [file]: toYaml({ config: { ...config, rules }, rights, modules }) };
}

/** A Component for an overlay of overlays/base. */
function kustomize({ config, installation, modules, rights }: Bundle, dir: string): Output {
  const rbac = rbacFor(rights, installation);
  const component = {
    apiVersion: "kustomize.config.k8s.io/v1alpha1",
    kind: "Component",
    resources: rbac.length > 0 ? ["rbac.yaml"] : undefined,
    configMapGenerator: [
      {
        name: "gatehouse-config",
        namespace: installation.namespace,
        behavior: "merge",
        files: ["config.yaml", ...Object.keys(modules)],
        // Flux would take each `${...}` in a module for a variable of its own.
        options: { annotations: { "kustomize.toolkit.fluxcd.io/substitute": "disabled" } },
      },
    ],
  };
  return {
    [join(dir, "kustomization.yaml")]: toYaml(component),
    [join(dir, "config.yaml")]: toYaml(config),
    [join(dir, MODULE_FILE)]: undefined,
    ...Object.fromEntries(Object.entries(modules).map(([name, text]) => [join(dir, name), text])),
    [join(dir, "rbac.yaml")]: rbac.length > 0 ? toYaml(...rbac) : undefined,
  };
}

export const FORMATS = { helm, kustomize };
