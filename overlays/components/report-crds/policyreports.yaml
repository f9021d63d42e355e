# The schema is open, so that other tools can keep their reports in it too.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyreports.wgpolicyk8s.io
spec:
  group: wgpolicyk8s.io
  scope: Namespaced
  names:
    kind: PolicyReport
    listKind: PolicyReportList
    singular: policyreport
    plural: policyreports
    shortNames: [polr]
  versions:
    - name: v1alpha2
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Pass, type: integer, jsonPath: .summary.pass }
        - { name: Fail, type: integer, jsonPath: .summary.fail }
        - { name: Warn, type: integer, jsonPath: .summary.warn }
        - { name: Error, type: integer, jsonPath: .summary.error }
        - { name: Skip, type: integer, jsonPath: .summary.skip }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          type: object
          description: What an audit found in a namespace.
          x-kubernetes-preserve-unknown-fields: true
