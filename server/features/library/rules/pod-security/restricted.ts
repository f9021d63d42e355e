// The controls that harden a Pod beyond the baseline. A Windows Pod is let off those whose fields it may not have.
import { allOf, anyOf, isShort, present, valueAt } from "../../shared/cel.ts";
import { addsOnly, procMount, seccomp as baselineSeccomp } from "./baseline.ts";
import { CONTAINER_CONTEXT, inEveryContext, POD_CONTEXT, type Control, type Parts } from "./control.ts";

/** The Pods that a control lets off. */
interface Spared {
  has(parts: Parts): boolean;
  /** CEL: the condition holds, or the Pod is one of them. */
  or(condition: string): string;
}

const WINDOWS_PODS: Spared = {
  has: ({ spec }) => spec.os?.name === "windows",
  or: (condition) => anyOf(condition, 'object.spec.?os.?name.orValue("") == "windows"'),
};

const NO_PODS: Spared = { has: () => false, or: (condition) => condition };

/** The commonest first, since the API server tries them in turn. */
const VOLUME_TYPES = [
  "projected",
  "configMap",
  "secret",
  "emptyDir",
  "persistentVolumeClaim",
  "downwardAPI",
  "csi",
  "ephemeral",
  "image",
];

const volumeTypes: Control = {
  code: "volume-types",
  message: "A Pod may not mount this type of volume itself.",
  check({ spec }, report) {
    spec.volumes?.forEach((volume, index) => {
      for (const [type, source] of Object.entries(volume)) {
        // A hostPath keeps its baseline code, so that one exception serves at both levels.
        if (!source || type === "name" || type === "hostPath" || VOLUME_TYPES.includes(type)) continue;
        report(`spec.volumes[${index}].${type}`, undefined, "Put it behind a persistentVolumeClaim.");
      }
    });
  },
  // Only a manifest that no API server has checked can have two types in a volume.
  holds: { volume: `v.size() <= 2 && has(v.name) && ${anyOf(...VOLUME_TYPES.map((type) => `has(v.${type})`))}` },
};

const privilegeEscalation = (spared: Spared): Control => ({
  code: "privilege-escalation",
  message: "A container must not be able to gain privileges.",
  check(parts, report) {
    if (spared.has(parts)) return;
    for (const { field, context } of parts.containers) {
      if (context.allowPrivilegeEscalation === false) continue;
      const remedy = 'Write "allowPrivilegeEscalation: false".';
      report(`${field}.securityContext.allowPrivilegeEscalation`, context.allowPrivilegeEscalation, remedy);
    }
  },
  holds: { container: spared.or(`!${valueAt(`${CONTAINER_CONTEXT}.allowPrivilegeEscalation`, "true")}`) },
});

const runAsNonRoot: Control = {
  code: "run-as-non-root",
  message: "A container must be barred from running as root.",
  sparesUserNamespaces: true,
  check({ pod, containers, owners }, report) {
    for (const { field, context } of owners) {
      if (context.runAsNonRoot === false)
        report(`${field}.securityContext.runAsNonRoot`, false, 'Write "runAsNonRoot: true".');
    }
    for (const { field, context } of containers) {
      if (typeof (context.runAsNonRoot ?? pod.context.runAsNonRoot) === "boolean") continue;
      const remedy = 'Write "runAsNonRoot: true" here, or in the Pod\'s securityContext.';
      report(`${field}.securityContext.runAsNonRoot`, undefined, remedy);
    }
  },
  holds: {
    pod: valueAt(`${POD_CONTEXT}.runAsNonRoot`, "true"),
    container: valueAt(`${CONTAINER_CONTEXT}.runAsNonRoot`, present(`${POD_CONTEXT}.runAsNonRoot`)),
  },
};

const runAsUser: Control = {
  code: "run-as-user",
  message: "A container may not run as root.",
  sparesUserNamespaces: true,
  check({ owners }, report) {
    for (const { field, context } of owners) {
      if (context.runAsUser === 0)
        report(`${field}.securityContext.runAsUser`, 0, 'Name another user, as in "runAsUser: 1000".');
    }
  },
  holds: inEveryContext((context) => `${valueAt(`${context}.runAsUser`, "1")} != 0`),
};

const seccomp = (spared: Spared): Control => ({
  ...baselineSeccomp,
  check(parts, report) {
    baselineSeccomp.check(parts, report);
    if (spared.has(parts) || parts.pod.context.seccompProfile) return;
    for (const { field, context } of parts.containers) {
      if (context.seccompProfile) continue;
      const remedy = 'Write "seccompProfile: {type: RuntimeDefault}" here, or in the Pod\'s securityContext.';
      report(`${field}.securityContext.seccompProfile`, undefined, remedy);
    }
  },
  holds: {
    ...baselineSeccomp.holds,
    container: allOf(
      baselineSeccomp.holds.container,
      spared.or(anyOf(present(`${POD_CONTEXT}.seccompProfile`), present(`${CONTAINER_CONTEXT}.seccompProfile`))),
    ),
  },
});

const additions = addsOnly(["NET_BIND_SERVICE"]);
const DROPPED = `${CONTAINER_CONTEXT}.capabilities.drop`;

const capabilities = (spared: Spared): Control => ({
  ...additions,
  message: "A container must drop all capabilities, and may add back only NET_BIND_SERVICE.",
  check(parts, report) {
    additions.check(parts, report);
    if (spared.has(parts)) return;
    for (const { field, context } of parts.containers) {
      if (context.capabilities?.drop?.includes("ALL")) continue;
      report(`${field}.securityContext.capabilities.drop`, undefined, 'Write "capabilities: {drop: [ALL]}".');
    }
  },
  holds: {
    container: allOf(
      additions.holds.container,
      spared.or(allOf(present(DROPPED), isShort(DROPPED), `"ALL" in ${DROPPED}`)),
    ),
  },
});

/** The controls of Kubernetes 1.`minor`. */
export function restrictedAt(minor: number): Control[] {
  const spared = minor >= 25 ? WINDOWS_PODS : NO_PODS;
  const since = (first: number, control: Control) => (minor >= first ? [control] : []);
  return [
    volumeTypes,
    ...since(8, privilegeEscalation(spared)),
    runAsNonRoot,
    ...since(23, runAsUser),
    ...since(19, seccomp(spared)),
    ...since(22, capabilities(spared)),
    // The gate of 1.34 spares it at both levels, which Kubernetes 1.35 took back for this one.
    { ...procMount, sparesUserNamespaces: false },
  ];
}
