// Seeded objects, each a few edits away from compliance, so that most turn on one field.
import fc from "fast-check";
import type { RawObject } from "../../server/kube/object.ts";
import { compliantContainer, DIGEST, object, pod, REGISTRY, type Fields } from "./objects.ts";

export type Pick = <T>(choices: readonly T[]) => T;

export function generate<T>(count: number, seed: number, make: (pick: Pick, index: number) => T): T[] {
  const [numbers] = fc.sample(fc.noBias(fc.infiniteStream(fc.nat())), { seed, numRuns: 1 });
  const pick: Pick = (choices) => structuredClone(choices[(numbers?.next().value as number) % choices.length]) as never;
  return Array.from({ length: count }, (_, index) => make(pick, index));
}

/** Where a field is, its path from there, and the values to try. `undefined` removes it. */
type Edit = readonly [owner: "pod" | "container" | "either" | "metadata", path: string, values: readonly unknown[]];

const FLAG = [true, false, undefined];
const PROFILES = [
  { type: "Unconfined" },
  { type: "RuntimeDefault" },
  { type: "Localhost", localhostProfile: "mine" },
  undefined,
];
const HANDLERS = ["httpGet", "tcpSocket"].flatMap((action) =>
  ["192.0.2.1", ""].map((host) => ({ [action]: { host, port: 80 } })),
);
const words = (text: string) => text.split(/\s+/);

// These lists are the standard's, with near misses, and are kept apart from the rule's own on purpose.
const CAPABILITIES = words(`AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID
  SETPCAP SETUID SYS_CHROOT NET_RAW NET_ADMIN SYS_ADMIN SYS_PTRACE ALL chown CAP_CHOWN`);
const SYSCTLS = words(`ip_local_port_range ip_local_reserved_ports ip_unprivileged_port_start ping_group_range
  tcp_fin_timeout tcp_keepalive_intvl tcp_keepalive_probes tcp_keepalive_time tcp_rmem tcp_wmem tcp_syncookies
  ip_forward tcp_notsent_lowat tcp_slow_start_after_idle`)
  .map((name) => `net.ipv4.${name}`)
  .concat("kernel.shm_rmid_forced", "kernel/shm_rmid_forced", "kernel.msgmax", "net.core.somaxconn");
const VOLUMES = [
  {},
  { emptyDir: {} },
  { configMap: { name: "a" } },
  { secret: { secretName: "a" } },
  { projected: { sources: [] } },
  { downwardAPI: {} },
  { persistentVolumeClaim: { claimName: "a" } },
  { csi: { driver: "csi.example.com" } },
  {
    ephemeral: {
      volumeClaimTemplate: { spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } } },
    },
  },
  { image: { reference: `${REGISTRY}/data:1` } },
  { image: { reference: "data" } },
  { hostPath: { path: "/etc" } },
  { nfs: { server: "nfs.example.com", path: "/" } },
  { gitRepo: { repository: "https://example.com/a.git" } },
  { flexVolume: { driver: "a/b" } },
  { gcePersistentDisk: { pdName: "a" } },
];

export const SECURITY_EDITS: readonly Edit[] = [
  ["pod", "hostNetwork", FLAG],
  ["pod", "hostPID", FLAG],
  ["pod", "hostIPC", FLAG],
  ["pod", "hostUsers", FLAG],
  ["pod", "os", [{ name: "linux" }]],
  [
    "pod",
    "volumes",
    [
      [],
      ...VOLUMES.map((source) => [
        { name: "a", emptyDir: {} },
        { name: "b", ...source },
      ]),
    ],
  ],
  ["pod", "securityContext.sysctls", [[], ...SYSCTLS.map((name) => [{ name, value: "1" }])]],
  ["either", "securityContext", [{}, undefined]],
  ["either", "securityContext.runAsNonRoot", FLAG],
  ["either", "securityContext.runAsUser", [0, 1000]],
  ["either", "securityContext.runAsGroup", [0]],
  ["either", "securityContext.seccompProfile", PROFILES],
  ["either", "securityContext.appArmorProfile", PROFILES],
  [
    "either",
    "securityContext.seLinuxOptions",
    [
      {},
      { level: "s0:c1" },
      { user: "system_u" },
      { role: "system_r" },
      ...words("container_t container_init_t container_kvm_t container_engine_t spc_t").map((type) => ({ type })),
    ],
  ],
  ["either", "securityContext.windowsOptions", [{}, { hostProcess: true }, { hostProcess: false }]],
  ["container", "securityContext.privileged", FLAG],
  ["container", "securityContext.allowPrivilegeEscalation", FLAG],
  ["container", "securityContext.procMount", ["Default", "Unmasked"]],
  ["container", "securityContext.capabilities", [{}, undefined]],
  ["container", "securityContext.capabilities.drop", [[], ["NET_RAW"], ["all"], ["NET_RAW", "ALL"]]],
  ["container", "securityContext.capabilities.add", [[], ...CAPABILITIES.map((name) => ["NET_BIND_SERVICE", name])]],
  ["container", "ports", [[], ...[undefined, 0, 81].map((hostPort) => [{ containerPort: 81, hostPort }])]],
  ["container", "livenessProbe", HANDLERS],
  ["container", "readinessProbe", [...HANDLERS, undefined]],
  ["container", "startupProbe", HANDLERS],
  ["container", "lifecycle.postStart", HANDLERS],
  ["container", "lifecycle.preStop", [...HANDLERS, { exec: { command: ["true"] } }]],
  [
    "metadata",
    "annotations",
    [
      {},
      { "container.seccomp.security.alpha.kubernetes.io/app": "unconfined" },
      ...["unconfined", "runtime/default", "localhost/mine", ""].map((profile) => ({
        "container.apparmor.security.beta.kubernetes.io/app": profile,
      })),
    ],
  ],
];

export const IMAGES = [
  ...words(`nginx nginx:1 nginx:latest nginx: nginx:5000/app:1 library/nginx:1 docker.io/nginx:1 docker.io/library/nginx:1
    index.docker.io/nginx:1 acme/app:1 acme-evil/app:1 Acme/app:1 docker.io/acme/app:1 localhost/app:1 localhost:5000/app
    ghcr.io/acme:1 ghcr.io/acme/app:1 ghcr.io/acme-evil/app:1 GHCR.io/acme/app:1 mirror.example.com/hub/library/nginx:1`),
  ...words(`/app /app:latest /app:latest-1 :5000/app :5000/app:1 .evil.example/app:1 /app@sha256:abc /app@${DIGEST}
    /app:latest@${DIGEST} /app:1@${DIGEST}`).map((rest) => REGISTRY + rest),
];

const RESOURCES = [
  undefined,
  {},
  { requests: {}, limits: {} },
  { requests: { cpu: "1" } },
  { requests: { cpu: "1", memory: "1Gi" } },
  { limits: { memory: "1Gi" } },
  { limits: { cpu: "1", memory: "1Gi" } },
  { requests: { cpu: "0" }, limits: { cpu: "1", memory: "1Gi" } },
  { requests: { cpu: "0.5" }, limits: { memory: "0Mi" } },
];

export const OTHER_EDITS: readonly Edit[] = [
  ["container", "image", IMAGES],
  ["either", "resources", RESOURCES],
  ["container", "readinessProbe", [undefined]],
  ["metadata", "labels", [undefined, {}, { team: "" }, { Team: "a" }, { team: "a", "example.com/owner": "b" }]],
];

function oneByOne(edits: readonly Edit[]): Edit[] {
  return edits.flatMap(([owner, path, values]) =>
    (owner === "either" ? (["pod", "container"] as const) : [owner]).flatMap((one) =>
      values.map((value): Edit => [one, path, [value]]),
    ),
  );
}

/** Only Pods with edits at random. */
export function mixedPods(count: number, seed: number, edits: readonly Edit[]): RawObject[] {
  return generatePods(oneByOne(edits).length + count, seed, edits).slice(-count);
}

/** Takes every value of every edit in turn, alone. After that, it makes up to four edits at random. */
export function generatePods(count: number, seed: number, edits: readonly Edit[]): RawObject[] {
  const singles = oneByOne(edits);
  return generate(count, seed, (pick, index) => {
    const single = singles[index];
    const made = pod();
    const spec = made["spec"] as Fields & { containers: Fields[] };
    const containers = [...spec.containers];
    if (pick([true, false])) {
      containers.push({ ...compliantContainer("sidecar"), restartPolicy: "Always" });
      spec["initContainers"] = containers.slice(1);
    }
    const isWindows = !single && pick([true, false, false, false, false]);
    if (isWindows) spec["os"] = { name: "windows" };
    if (!single && pick([true, false, false, false, false])) spec["hostUsers"] = false;

    const chosen = single ? [single] : Array.from({ length: pick([0, 1, 2, 2, 3, 4]) }, () => pick(edits));
    for (const [owner, path, values] of chosen) {
      const owners = { pod: [spec], container: containers, either: [spec, ...containers], metadata: [made.metadata] };
      const choices = owners[owner] as Fields[];
      set(choices[pick([...choices.keys()])] as Fields, path, pick(values));
    }
    makeValid(spec, containers);
    return JSON.parse(JSON.stringify(made)) as RawObject;
  });
}

function set(owner: Fields, path: string, value: unknown): void {
  const names = path.split(".");
  const last = names.pop() ?? "";
  names.reduce((parent, name) => (parent[name] ??= {}) as Fields, owner)[last] = value;
}

/** Meets the API server's commonest demands, since a Pod that it finds invalid reaches no validator. */
function makeValid(spec: Fields, containers: Fields[]): void {
  const contextOf = (owner: Fields) => (owner["securityContext"] ?? {}) as Fields;
  const owners = [spec, ...containers];
  for (const context of containers.map(contextOf)) {
    if (context["privileged"]) delete context["allowPrivilegeEscalation"];
    if (context["procMount"] === "Unmasked") spec["hostUsers"] = false;
  }
  if (owners.some((owner) => (contextOf(owner)["windowsOptions"] as Fields | undefined)?.["hostProcess"])) {
    spec["hostNetwork"] = true;
    for (const container of containers) set(container, "securityContext.windowsOptions.hostProcess", true);
  }
  if ((spec["os"] as Fields | undefined)?.["name"] === "windows") {
    for (const name of ["hostUsers", "hostPID", "hostIPC", "resources"]) delete spec[name];
    for (const owner of owners) {
      const { runAsNonRoot, windowsOptions } = contextOf(owner);
      owner["securityContext"] = { runAsNonRoot, windowsOptions };
    }
  }
}

const RBAC = "rbac.authorization.k8s.io";
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `n${index}`);
const SNIPPET = "nginx.ingress.kubernetes.io/server-snippet";

export const OTHER_KINDS = {
  Service(pick: Pick) {
    const type = pick([undefined, "ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]);
    const externalName = type === "ExternalName" ? "example.com" : undefined;
    const externalIPs = pick([undefined, undefined, [], ["192.0.2.1"]]);
    return object("v1", "Service", { spec: { type, externalName, externalIPs, ports: [{ port: 80 }] } });
  },
  Ingress(pick: Pick) {
    const keys = pick([
      undefined,
      [],
      ["example.com/snippets-are-off"],
      [SNIPPET],
      ["nginx.org/location-snippets"],
      ["haproxy-ingress.github.io/config-backend"],
      numbered(5000),
      [...numbered(100), SNIPPET],
    ]);
    const annotations = keys && Object.fromEntries(keys.map((key) => [key, ""]));
    const spec = { defaultBackend: { service: { name: "web", port: { number: 80 } } } };
    return object(`networking.k8s.io/v1`, "Ingress", { metadata: { annotations }, spec });
  },
  PodDisruptionBudget(pick: Pick) {
    const bound = pick([undefined, 0, 1, 100, "0%", "00%", "05%", "10%", "100%", "0100%"]);
    const selector = pick([undefined, {}, { matchLabels: { app: "web" } }]);
    return object("policy/v1", "PodDisruptionBudget", {
      spec: { [pick(["minAvailable", "maxUnavailable"])]: bound, selector },
    });
  },
  Role(pick: Pick) {
    const kind = pick(["Role", "ClusterRole"]);
    const plain = { apiGroups: [""], resources: ["pods"], verbs: ["get"] };
    const urls = kind === "Role" ? [] : ["*", "/*", "/healthz/*"];
    const rule = pick<Fields>([
      plain,
      ...["apiGroups", "resources", "verbs"].map((list) => ({ ...plain, [list]: ["a", "*"] })),
      ...["escalate", "bind", "impersonate", "list"].map((verb) => ({ ...plain, verbs: [verb] })),
      ...urls.map((url) => ({ nonResourceURLs: [url], verbs: ["get"] })),
      { ...plain, resources: ["*/scale"] },
      { ...plain, resourceNames: ["*"] },
    ]);
    const rules = pick([undefined, [], [rule], [rule], [plain, rule], [...Array<Fields>(100).fill(plain), rule]]);
    return object(`${RBAC}/v1`, kind, { rules });
  },
  RoleBinding(pick: Pick) {
    const kind = pick(["RoleBinding", "ClusterRoleBinding"]);
    const roleKind = kind === "RoleBinding" ? pick(["Role", "ClusterRole"]) : "ClusterRole";
    const subject = {
      kind: pick(["User", "Group"]),
      name: pick(["ada", "system:anonymous", "system:unauthenticated"]),
    };
    const crowd = numbered(100).map((name) => ({ kind: "User", name }));
    return object(`${RBAC}/v1`, kind, {
      roleRef: { apiGroup: RBAC, kind: roleKind, name: pick(["view", "view", "cluster-admin"]) },
      subjects: pick([undefined, [], [subject], [subject], [...crowd, subject]]),
    });
  },
};
