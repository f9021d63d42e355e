# The schema is open: Gatehouse checks each object when it is applied. It is stored at the version that Kyverno stores.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: globalcontextentries.kyverno.io
spec:
  group: kyverno.io
  scope: Cluster
  names:
    kind: GlobalContextEntry
    listKind: GlobalContextEntryList
    singular: globalcontextentry
    plural: globalcontextentries
    shortNames: [gctxentry]
    categories: [gatehouse]
  versions:
    - name: v2
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          description: Data that policies share.
          x-kubernetes-preserve-unknown-fields: true
    - name: v2beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: Data that policies share.
          x-kubernetes-preserve-unknown-fields: true
    - name: v2alpha1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          description: Data that policies share.
          x-kubernetes-preserve-unknown-fields: true
