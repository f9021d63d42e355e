// The defaults of a Pod and of a Pod template, as in Kubernetes' pkg/apis/core/v1/defaults.go.
import { fieldsOf, textOf, type Fields } from "../../support/json.ts";
import { canonicalQuantity, NANO, nanosOf, sumOfQuantities } from "../quantity.ts";
import { canonicalizeResources, fill, mapsAt } from "./fields.ts";

const PROBES = "livenessProbe|readinessProbe|startupProbe";

export function defaultTemplate(template: Fields): void {
  fill(template, "", { metadata: {}, spec: {} });
  const spec = fieldsOf(template["spec"]);
  const account = spec["serviceAccountName"] ?? spec["serviceAccount"];
  if (account !== undefined) Object.assign(spec, { serviceAccountName: account, serviceAccount: account });
  fill(spec, "", {
    dnsPolicy: "ClusterFirst",
    restartPolicy: "Always",
    schedulerName: "default-scheduler",
    securityContext: {},
    terminationGracePeriodSeconds: 30,
  });
  canonicalizeResources(spec, "overhead");
  canonicalizeResources(spec, "resources.limits|requests");
  for (const container of mapsAt(spec, "containers|initContainers|ephemeralContainers")) defaultContainer(container);
  for (const volume of mapsAt(spec, "volumes")) defaultVolume(volume);
}

/** A Pod gets more than a template does. */
export function defaultPod(pod: Fields): void {
  defaultTemplate(pod);
  const spec = fieldsOf(pod["spec"]);
  fill(spec, "", { enableServiceLinks: true });
  for (const resources of mapsAt(spec, "containers|initContainers.resources")) requestLimits(resources);
  for (const resources of mapsAt(spec, "resources").filter(({ limits }) => limits)) {
    fill(resources, "", { requests: {} });
    fill(resources, "requests", { cpu: totalRequest(spec, "cpu"), memory: totalRequest(spec, "memory") });
    requestLimits(resources);
  }
  if (spec["hostNetwork"] !== true) return;
  for (const port of mapsAt(spec, "containers|initContainers.ports")) port["hostPort"] ??= port["containerPort"];
}

export function defaultVolumeClaimSpec(spec: Fields): void {
  fill(spec, "", { volumeMode: "Filesystem", resources: {} });
  canonicalizeResources(spec, "resources.limits|requests");
}

function defaultContainer(container: Fields): void {
  fill(container, "", {
    resources: {},
    imagePullPolicy: pullPolicyOf(textOf(container["image"]) ?? ""),
    terminationMessagePath: "/dev/termination-log",
    terminationMessagePolicy: "File",
  });
  canonicalizeResources(container, "resources.limits|requests");
  fill(container, "ports", { protocol: "TCP" });
  fill(container, PROBES, { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 });
  fill(container, `${PROBES}.grpc`, { service: "" });
  const handlers = [...mapsAt(container, PROBES), ...mapsAt(container, "lifecycle.postStart|preStop")];
  fill(handlers, "httpGet", { path: "/", scheme: "HTTP" });
  defaultReferences(mapsAt(container, "env.valueFrom"));
}

/** No tag and no digest means `latest`. A name that does not parse, as with capitals in its path, has no tag. */
function pullPolicyOf(image: string): string {
  const isLatest = /^([\w.-]+(:\d+)?\/)?[a-z\d][a-z\d._/-]*(:latest(@.+)?)?$/.test(image);
  return isLatest ? "Always" : "IfNotPresent";
}

function defaultVolume(volume: Fields): void {
  if (Object.keys(volume).every((key) => key === "name")) volume["emptyDir"] = {};
  fill(volume, "secret|configMap|downwardAPI|projected", { defaultMode: 0o644 });
  fill(volume, "hostPath", { type: "" });
  fill(volume, "projected.sources.serviceAccountToken", { expirationSeconds: 3600 });
  fill(volume, "ephemeral.volumeClaimTemplate", { metadata: {} });
  mapsAt(volume, "ephemeral.volumeClaimTemplate.spec").forEach(defaultVolumeClaimSpec);
  defaultReferences(mapsAt([volume, ...mapsAt(volume, "projected.sources")], "downwardAPI.items"));
  for (const dir of mapsAt(volume, "emptyDir").filter((it) => "sizeLimit" in it)) {
    dir["sizeLimit"] = canonicalQuantity(dir["sizeLimit"], NANO);
  }
}

function defaultReferences(sources: Fields[]): void {
  fill(sources, "fieldRef", { apiVersion: "v1" });
  for (const field of mapsAt(sources, "resourceFieldRef")) {
    field["divisor"] = canonicalQuantity(field["divisor"] ?? 0, NANO);
  }
}

function requestLimits(resources: Fields): void {
  if (!resources["limits"]) return;
  fill(resources, "", { requests: {} });
  fill(resources, "requests", fieldsOf(resources["limits"]));
}

/** The most that the containers ask for at once: while they all run, or while an init container runs beside sidecars. */
function totalRequest(spec: Fields, resource: string): string | undefined {
  const requestsOf = (containers: Fields[]) =>
    mapsAt(containers, "resources.requests").flatMap((requests) => requests[resource] ?? []);
  const sidecarsIn = (containers: Fields[]) => containers.filter(({ restartPolicy }) => restartPolicy === "Always");
  const init = mapsAt(spec, "initContainers");
  const stages = [
    [...mapsAt(spec, "containers"), ...sidecarsIn(init)],
    ...init.map((container, index) => [container, ...sidecarsIn(init.slice(0, index))]),
  ];
  return stages
    .map(requestsOf)
    .filter((requests) => requests.length > 0)
    .map(sumOfQuantities)
    .toSorted((a, b) => Number(nanosOf(b) - nanosOf(a)))[0];
}
