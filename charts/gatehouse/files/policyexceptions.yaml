# The schema is open: Gatehouse checks each object when it is applied. It is stored at the version that Kyverno stores.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyexceptions.policies.kyverno.io
spec:
  group: policies.kyverno.io
  scope: Namespaced
  names:
    kind: PolicyException
    listKind: PolicyExceptionList
    singular: policyexception
    plural: policyexceptions
    categories: [gatehouse]
  versions:
    - name: v1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          description: Excuses some writes from some policies.
          x-kubernetes-preserve-unknown-fields: true
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: Excuses some writes from some policies.
          x-kubernetes-preserve-unknown-fields: true
    - name: v1alpha1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          description: Excuses some writes from some policies.
          x-kubernetes-preserve-unknown-fields: true
