# The schema is open: Gatehouse checks each object when it is applied. It is stored at the version that Kyverno stores.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: imagevalidatingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  scope: Cluster
  names:
    kind: ImageValidatingPolicy
    listKind: ImageValidatingPolicyList
    singular: imagevalidatingpolicy
    plural: imagevalidatingpolicies
    shortNames: [ivpol]
    categories: [gatehouse]
  versions:
    - name: v1
      served: true
      storage: false
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          type: object
          description: Verifies the signatures and attestations of images.
          x-kubernetes-preserve-unknown-fields: true
    - name: v1beta1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          type: object
          description: Verifies the signatures and attestations of images.
          x-kubernetes-preserve-unknown-fields: true
    - name: v1alpha1
      served: true
      storage: false
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          type: object
          description: Verifies the signatures and attestations of images.
          x-kubernetes-preserve-unknown-fields: true
