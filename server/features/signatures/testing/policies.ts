export const keysOf = (...pems: string[]) => ({
  entries: pems.map((publicKeys) => ({ keys: { publicKeys, rekor: { ignoreTlog: true } } })),
});

export const classicPolicy = (entry: object, rule: object = {}) => ({
  apiVersion: "kyverno.io/v1",
  kind: "ClusterPolicy",
  metadata: { name: "classic" },
  spec: {
    validationFailureAction: "Enforce",
    rules: [{ name: "signed", match: { any: [{ resources: { kinds: ["Pod"] } }] }, verifyImages: [entry], ...rule }],
  },
});

export const imagePolicy = (glob: string, cosign: object, spec: object = {}, namespace?: string) => ({
  apiVersion: "policies.kyverno.io/v1",
  kind: `${namespace ? "Namespaced" : ""}ImageValidatingPolicy`,
  metadata: { name: "cel", namespace },
  spec: {
    validationActions: ["Deny"],
    matchConstraints: {
      resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"], resources: ["pods"] }],
    },
    matchImageReferences: [{ glob }],
    attestors: [{ name: "ours", cosign: { ctlog: { insecureIgnoreTlog: true }, ...cosign } }],
    validations: [
      {
        expression: "images.containers.all(image, verifyImageSignatures(image, [attestors.ours]) > 0)",
        message: "Sign it.",
      },
    ],
    ...spec,
  },
});
