# The schema is open: Gatehouse checks each object when it is applied. It is stored at the version that Kyverno stores.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyexceptions.kyverno.io
spec:
  group: kyverno.io
  scope: Namespaced
  names:
    kind: PolicyException
    listKind: PolicyExceptionList
    singular: policyexception
    plural: policyexceptions
    shortNames: [polex]
    categories: [gatehouse]
  versions:
    - name: v2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: Excuses some writes from some rules of classic policies.
          x-kubernetes-preserve-unknown-fields: true
    - name: v2beta1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          description: Excuses some writes from some rules of classic policies.
          x-kubernetes-preserve-unknown-fields: true
