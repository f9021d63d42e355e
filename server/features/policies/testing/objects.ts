export const yaml = (...objects) => objects.map((object) => JSON.stringify(object)).join("\n---\n");

export const rule = (resources, more = {}) => {
  return { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"], resources, ...more };
};

export const on = (resources, more = {}) => ({ matchConstraints: { resourceRules: [rule(resources, more)] } });

export const policy = (kind, name, spec) => ({
  apiVersion: kind.includes("Admission") ? "admissionregistration.k8s.io/v1" : "policies.kyverno.io/v1",
  kind,
  metadata: { name, ...(kind.startsWith("Namespaced") && { namespace: "shop" }) },
  spec: { ...on(["pods"]), ...spec },
});

export const validating = (name, expression, spec = {}, kind = "ValidatingPolicy") =>
  policy(kind, name, { validations: [{ expression, message: `${name} says no.` }], ...spec });

export const jsonPatch = (operations) => ({ patchType: "JSONPatch", jsonPatch: { expression: `[${operations}]` } });
export const applying = (expression) => ({ patchType: "ApplyConfiguration", applyConfiguration: { expression } });

export const mutating = (name, mutation, spec = {}, kind = "MutatingPolicy") =>
  policy(kind, name, { mutations: [mutation].flat(), ...spec });

export const exception = (name, expression, spec = {}) => ({
  apiVersion: "policies.kyverno.io/v1",
  kind: "PolicyException",
  metadata: { name: `for-${name}`, namespace: "shop" },
  spec: { policyRefs: [{ kind: "ValidatingPolicy", name }], matchConditions: [{ name: "it", expression }], ...spec },
});

export const binding = ({ apiVersion, kind, metadata: { name } }, spec = {}) => ({
  apiVersion,
  kind: `${kind}Binding`,
  metadata: { name },
  spec: { policyName: name, ...(kind.startsWith("Validating") && { validationActions: ["Deny"] }), ...spec },
});

export const POD = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "web", namespace: "shop", labels: { app: "web" } },
  spec: {
    containers: [
      { name: "app", image: "nginx", args: ["a", "b"], env: [{ name: "A", value: "1" }] },
      { name: "log", image: "ghcr.io/acme/log:1", ports: [{ containerPort: 80 }] },
    ],
    tolerations: [{ key: "spot", operator: "Exists" }],
  },
};

const template = { metadata: { labels: { app: "web" } }, spec: POD.spec };

export const DEPLOYMENT = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "front", namespace: "shop" },
  spec: { selector: { matchLabels: { app: "web" } }, template },
};

export const CRON_JOB = {
  apiVersion: "batch/v1",
  kind: "CronJob",
  metadata: { name: "nightly", namespace: "shop" },
  spec: { schedule: "0 0 * * *", jobTemplate: { spec: { template } } },
};

export const configMap = (name, data = {}, metadata = {}) => {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace: "shop", ...metadata }, data };
};

export const namespace = (name, labels = {}) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
