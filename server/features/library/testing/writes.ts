// Dry runs for a real API server, in the namespaces and on the objects that library.api.test.ts makes.
import {
  generate,
  generatePods,
  mixedPods,
  OTHER_EDITS,
  OTHER_KINDS,
  SECURITY_EDITS,
} from "../../../../test/library/generate.ts";
import { object, pod, workload, WORKLOADS, type Fields } from "../../../../test/library/objects.ts";
import { kinds } from "../../../api.ts";
import { pathOf } from "../../../kube/client.ts";
import type { RawObject } from "../../../kube/object.ts";
import type { Call } from "../../../kube/transport.ts";
import { LARGE_PODS, LARGE_ROLE } from "./large.ts";

export const SEED = 134;
export const PROTECTED = "gatehouse.dev/protected";

/** Namespaces with many rules on: plainly, under an override by label, and under an exception. */
export const TOGETHER = ["together", "together-warned", "together-excused"];

const query = { dryRun: "All" };

export function create(namespace: string, body: RawObject): Call {
  return { method: "POST", path: pathOf(kinds[body.kind as keyof typeof kinds], { namespace }), query, body };
}

function patch(path: string, body: Fields): Call {
  return { method: "PATCH", path, query, body, headers: { "content-type": "application/merge-patch+json" } };
}

/** What `kubectl debug` sends, with the first container of a generated Pod. */
export function debug(namespace: string, from: RawObject): Call {
  const { image, securityContext } = (from["spec"] as { containers: Fields[] }).containers[0] ?? {};
  const path = pathOf(kinds.Pod, { namespace, name: "running" }, "ephemeralcontainers");
  return patch(path, { spec: { ephemeralContainers: [{ name: "debug", image, securityContext }] } });
}

export function withoutHardening(from: RawObject): RawObject {
  const isDefault = (key: string, value: unknown) =>
    key === "allowPrivilegeEscalation" ? value === false : ["drop", "runAsNonRoot", "seccompProfile"].includes(key);
  return JSON.parse(JSON.stringify(from), (key, value) => (isDefault(key, value) ? undefined : value)) as RawObject;
}

/** Pods that differ in this field. */
export function edited(field: string, count: number): RawObject[] {
  const edits = OTHER_EDITS.filter(([, path]) => path === field);
  return generatePods(count, SEED, edits);
}

/** For each rule, and each namespace where several meet, the writes to try. */
export function writesByRule(): Record<string, Call[]> {
  const workloads = Object.keys(WORKLOADS) as (keyof typeof WORKLOADS)[];
  const withTemplates = (pods: RawObject[]) => [
    ...pods,
    ...pods
      .filter((_, index) => index % 3 === 0)
      .map((one, turn) => workload(workloads[turn % workloads.length] ?? "Job", one)),
  ];
  const empty = [pod({ image: undefined }), pod({}, { containers: undefined }), object("v1", "Pod")];
  const security = mixedPods(60, SEED + 1, SECURITY_EDITS);
  const mixed = mixedPods(25, SEED, [...SECURITY_EDITS, ...OTHER_EDITS, ...OTHER_EDITS]);
  const images = edited("image", 34);
  const validated = {
    "pod-security": security,
    baseline: security,
    "allowed-registries": images,
    "docker-hub": images,
    "pinned-images": images,
    digests: images,
    "required-labels": edited("labels", 16),
    "required-resources": edited("resources", 30),
    "required-probes": edited("readinessProbe", 24),
    ...Object.fromEntries(TOGETHER.map((name) => [name, [pod({}, { hostPID: true }), ...mixed]])),
  };
  const mutated = {
    "default-resources": edited("resources", 30),
    "default-security-context": [...security.slice(0, 30), ...security.slice(30).map(withoutHardening)],
    "image-mirror": images,
  };
  const ofKind = (kind: keyof typeof OTHER_KINDS, count: number) =>
    generate(count, SEED, OTHER_KINDS[kind]).map((one) => create("other", one));
  const configMaps = ["kept", "free", "plain"].map((name) => pathOf(kinds.ConfigMap, { namespace: "vault", name }));

  const writes: Record<string, Call[]> = {
    "service-types": ofKind("Service", 20),
    "ingress-snippets": ofKind("Ingress", 25),
    "drainable-budgets": ofKind("PodDisruptionBudget", 50),
    "rbac-limits": [...ofKind("Role", 60), ...ofKind("RoleBinding", 30), create("other", LARGE_ROLE)],
    "deletion-protection": [
      ...[...configMaps, "/api/v1/namespaces/vault", "/api/v1/namespaces/other"].map((path): Call => ({
        method: "DELETE",
        path,
        query,
      })),
      ...configMaps.flatMap((path) =>
        [null, { [PROTECTED]: "true" }, { [PROTECTED]: "false" }].flatMap((labels) =>
          [undefined, { a: "1" }].map((data) => patch(path, { metadata: { labels }, data })),
        ),
      ),
    ],
  };
  for (const [name, pods] of Object.entries(validated))
    writes[name] = withTemplates(pods).map((one) => create(name, one));
  for (const [name, pods] of Object.entries(mutated))
    writes[name] = [...pods, ...empty].map((one) => create(name, one));
  for (const name of ["together", "default-security-context"]) {
    writes[name]?.push(...LARGE_PODS.map((one) => create(name, one)));
  }
  writes["together"]?.push(
    ...LARGE_PODS.slice(0, 2).map((one) => create("together", workload("Deployment", one))),
    ...security.slice(0, 10).map((one) => debug("together", one)),
    ...[{ team: "bank" }, null].map((labels) =>
      patch(pathOf(kinds.Pod, { namespace: "together", name: "running" }), { metadata: { labels } }),
    ),
  );
  return writes;
}
