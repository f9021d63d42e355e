export const on = (kinds, more = {}) => ({ any: [{ resources: { kinds: [kinds].flat(), ...more } }] });

/** A ClusterPolicy that enforces, or with a namespace a Policy. A rule is for Pods unless it has a match. */
export function classic(name, rules, { namespace, annotations, ...spec } = {}) {
  return {
    apiVersion: "kyverno.io/v1",
    kind: namespace ? "Policy" : "ClusterPolicy",
    metadata: { name, namespace, annotations },
    spec: {
      validationFailureAction: "Enforce",
      rules: [rules].flat().map((rule, index) => ({ name: `rule-${index}`, match: on("Pod"), ...rule })),
      ...spec,
    },
  };
}

export const equals = (key, value) => ({ all: [{ key, operator: "Equals", value }] });
export const deny = (conditions?, more = {}) => ({ validate: { message: "No.", deny: { conditions }, ...more } });

/** It refuses everything, and shows what the text comes to. */
export const say = (message) => deny(undefined, { message });

export const addLabel = (key, value) => ({
  mutate: { patchStrategicMerge: { metadata: { labels: { [key]: value } } } },
});

export const exceptionFor = (policyName, ruleNames, spec = {}, namespace = "platform") => ({
  apiVersion: "kyverno.io/v2",
  kind: "PolicyException",
  metadata: { name: `for-${policyName}`, namespace },
  spec: { exceptions: [{ policyName, ruleNames }], match: on(["Pod", "Deployment"]), ...spec },
});
