# Deleting a CRD deletes every object of its kind, and kubectl has no annotation that keeps an object from
# `delete -k` or `--prune`. So the API server refuses to delete a CRD that has the label gatehouse.dev/keep.
# The finalizers keep this policy in force after the same command has tried to delete it, since that may be run again.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gatehouse-keep-crds
  finalizers: [gatehouse.dev/keep]
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: { gatehouse.dev/keep: "true" }
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [DELETE]
        scope: "*"
  validations:
    - expression: "false"
      reason: Forbidden
      message: >-
        This CRD is kept, because its objects would be deleted with it. To uninstall without this error, add
        --selector='!gatehouse.dev/keep'. To delete the CRD and its objects, first remove its label gatehouse.dev/keep.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gatehouse-keep-crds
  finalizers: [gatehouse.dev/keep]
spec:
  policyName: gatehouse-keep-crds
  validationActions: [Deny]
