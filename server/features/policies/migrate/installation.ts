// What Kyverno's own Deployment says: which ConfigMap it reads, and whose exceptions it honours.
import { namespace as namespaceName } from "../../../config/fields.ts";
import type { RawObject } from "../../../kube/object.ts";
import { fieldsOf, listOf, valueAt, type Fields } from "../../../support/json.ts";

function admissionContainerIn(installed: readonly RawObject[]): Fields | undefined {
  const deployment = installed.find(
    ({ kind, metadata }) =>
      kind === "Deployment" && metadata?.labels?.["app.kubernetes.io/component"] === "admission-controller",
  );
  return deployment && fieldsOf(listOf(valueAt(deployment, ["spec", "template", "spec", "containers"]))[0]);
}

export function configMapIn(installed: readonly RawObject[]): RawObject | undefined {
  const variables = listOf(admissionContainerIn(installed)?.["env"]).map(fieldsOf);
  const name = variables.find((one) => one["name"] === "INIT_CONFIG")?.["value"] ?? "kyverno";
  return installed.find(({ kind, metadata }) => kind === "ConfigMap" && metadata?.name === name);
}

export const homeOf = ({ metadata }: RawObject) => metadata?.namespace ?? "default";

/** The value of a flag of Kyverno's admission controller. A flag with no value gives "true". */
export function flagIn(installed: readonly RawObject[], name: string): string | undefined {
  const args = listOf(admissionContainerIn(installed)?.["args"]).map(String);
  const index = args.findLastIndex((arg) => arg.replace(/^--?|=.*/gs, "") === name);
  const [, value] = args[index]?.split("=") ?? [];
  return index < 0 ? undefined : (value ?? args[index + 1]?.replace(/^-.*/s, "true") ?? "true");
}

/** An exception that Kyverno ignores must not come to life. Undefined if nothing says which it honours. */
export function honouredAmong(exceptions: readonly RawObject[], installed: readonly RawObject[]) {
  if (!admissionContainerIn(installed)) return undefined;
  if (flagIn(installed, "enablePolicyException") !== "true") return [];
  const home = flagIn(installed, "exceptionNamespace");
  // With no namespace given, older releases honour all and newer ones none.
  if (!home) return undefined;
  return exceptions.filter((one) => home === "*" || homeOf(one) === home);
}

export const namespacesOf = (exceptions: readonly RawObject[]) =>
  [...new Set(exceptions.map(homeOf))].filter((name) => namespaceName.safeParse(name).success).toSorted();
