// Writes in which one list or map is blown up, and the rules that are sent them.
import { compliantContainer, FIVE_RULES, object, pod, workload, type Fields } from "./objects.ts";

const RBAC = "rbac.authorization.k8s.io/v1";

/** Makes a list or map whose JSON has about `bytes` bytes. */
export class Filler {
  readonly #bytes: number;

  constructor(bytes: number) {
    this.#bytes = bytes;
  }

  list<T>(make: (id: string) => T): T[] {
    const length = Math.floor(this.#bytes / (JSON.stringify(make("0000")).length + 1));
    return Array.from({ length }, (_, index) => make(index.toString(36).padStart(4, "0")));
  }

  map(keyOf: (id: string) => string): Record<string, string> {
    return Object.fromEntries(this.list((id) => `${keyOf(id)}":"`).map((entry) => [entry.slice(0, -3), ""]));
  }
}

/** What the API server adds to each container, which makes the review several times as large as the write. */
const withDefaults = (container: Fields) => ({
  ...container,
  resources: {},
  terminationMessagePath: "/dev/termination-log",
  terminationMessagePolicy: "File",
  imagePullPolicy: "Always",
});

type Writes = Record<string, (fill: Filler) => Fields>;

const capabilities = (fill: Filler) => pod({ securityContext: { capabilities: { add: fill.list(() => "A") } } });

const PODS: Writes = {
  capabilities,
  containers: (fill) => pod({}, { containers: fill.list((name) => ({ name, image: "a" })).map(withDefaults) }),
  ports: (fill) => pod({ ports: fill.list(() => ({ containerPort: 1, hostPort: 1 })) }),
  volumes: (fill) => pod({}, { volumes: fill.list((name) => ({ name, image: { reference: "a" } })) }),
  sysctls: (fill) => pod({}, { securityContext: { sysctls: fill.list((name) => ({ name })) } }),
  tolerations: (fill) => pod({}, { containers: [compliantContainer("app")], tolerations: fill.list(() => ({})) }),
  labels: (fill) => pod({}, {}, { labels: fill.map((id) => `l${id}`) }),
  annotations: (fill) => pod({}, {}, { annotations: fill.map((id) => `a${id}`) }),
};

const DEPLOYMENTS: Writes = {
  "template's capabilities": (fill) => workload("Deployment", capabilities(fill)),
  "template's containers": (fill) => workload("Deployment", PODS["containers"]?.(fill) ?? {}),
};

const ingress = (fields: Fields) => object("networking.k8s.io/v1", "Ingress", fields);
const INGRESSES: Writes = {
  annotations: (fill) => ingress({ metadata: { annotations: fill.map((id) => `${id}snippet`) } }),
  aliases: (fill) =>
    ingress({
      metadata: { annotations: { "nginx.ingress.kubernetes.io/server-alias": fill.list((id) => id).join() } },
    }),
  "rules without hosts": (fill) => ingress({ spec: { rules: fill.list(() => ({})) } }),
  hosts: (fill) => ingress({ spec: { tls: [{ hosts: fill.list((id) => `${id}.io`) }] } }),
};

const role = (fields: Fields) => object(RBAC, "ClusterRole", fields);
const binding = (subjects: Fields[]) =>
  object(RBAC, "RoleBinding", { roleRef: { kind: "ClusterRole", name: "cluster-admin" }, subjects });

const service = (spec: Fields) => object("v1", "Service", { spec });
const budget = (selector: Fields) =>
  object("policy/v1", "PodDisruptionBudget", { spec: { minAvailable: 1, selector } });

const POD_VALIDATORS = Object.entries(FIVE_RULES).map(([rule, options]) => [
  rule,
  { options, writes: { ...PODS, ...DEPLOYMENTS } },
]);

export const HUGE_WRITES: Record<string, { options?: Fields; writes: Writes }> = {
  ...Object.fromEntries(POD_VALIDATORS),
  "required-probes": { writes: DEPLOYMENTS },
  "default-resources": { writes: PODS },
  "default-security-context": { writes: PODS },
  "image-mirror": { options: { mirrors: { "docker.io": "mirror.example.com" } }, writes: PODS },
  "service-types": { writes: { externalIPs: (fill) => service({ externalIPs: fill.list(() => "1.1.1.1") }) } },
  "ingress-snippets": { writes: INGRESSES },
  "hostname-ownership": { writes: INGRESSES },
  "hostname-required": { writes: INGRESSES },
  "drainable-budgets": {
    writes: {
      matchLabels: (fill) => budget({ matchLabels: fill.map((id) => `l${id}`) }),
      values: (fill) => budget({ matchExpressions: [{ key: "a", operator: "In", values: fill.list(() => "a") }] }),
    },
  },
  "rbac-limits": {
    writes: {
      verbs: (fill) => role({ rules: [{ verbs: fill.list(() => "*") }] }),
      resources: (fill) => role({ rules: [{ verbs: ["*"], resources: fill.list((id) => id) }] }),
      rules: (fill) => role({ rules: fill.list((id) => ({ verbs: ["*"], resources: [id] })) }),
      selectors: (fill) =>
        role({ aggregationRule: { clusterRoleSelectors: fill.list((id) => ({ matchLabels: { a: id } })) } }),
      subjects: (fill) => binding(fill.list((name) => ({ kind: "User", name }))),
    },
  },
  "deletion-protection": {
    writes: {
      data: (fill) =>
        object("v1", "ConfigMap", {
          metadata: { labels: { "gatehouse.dev/protected": "true" } },
          data: fill.map((id) => `k${id}`),
        }),
    },
  },
};
