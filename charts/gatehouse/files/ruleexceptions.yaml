# No tenant's role grants the right to write these: whoever has it can switch a rule off.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ruleexceptions.gatehouse.dev
spec:
  group: gatehouse.dev
  scope: Cluster
  names:
    kind: RuleException
    listKind: RuleExceptionList
    singular: ruleexception
    plural: ruleexceptions
    categories: [gatehouse]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Rules, type: string, jsonPath: .spec.rules }
        # A column of type date shows an age, and <invalid> for a time in the future.
        - { name: Expires, type: string, jsonPath: .spec.expires }
        - { name: Reason, type: string, jsonPath: .spec.reason }
        - { name: Valid, type: boolean, jsonPath: .status.valid }
        - { name: Expired, type: boolean, jsonPath: .status.expired }
        - { name: Excused, type: integer, jsonPath: .status.excusedObjects }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
        - { name: Where, type: string, priority: 1, jsonPath: .spec.where }
        - { name: Message, type: string, priority: 1, jsonPath: .status.message }
      schema:
        openAPIV3Schema:
          type: object
          description: >-
            A RuleException excuses some writes from some rules. An excused write is admitted with a warning that
            names the exception. It cannot excuse a rule's failure, or hostname ownership.
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              type: object
              description: What is excused, where, why and until when.
              required: [rules, reason]
              properties:
                rules:
                  type: array
                  description: Each item is RULE, or RULE/CODE for one kind of violation.
                  minItems: 1
                  maxItems: 64
                  items: { type: string, minLength: 1, maxLength: 253 }
                where:
                  type: object
                  description: >-
                    The writes that are excused. A write must match every key that is given, and any item of a list.
                    Without it, every write is excused.
                  # The API server drops a misspelt key, and what is left must not come to mean "everywhere".
                  minProperties: 1
                  properties:
                    namespaces:
                      description: Names of namespaces, in which * stands for any text.
                      type: array
                      minItems: 1
                      maxItems: 256
                      items: { type: string, minLength: 1, maxLength: 512 }
                    names:
                      description: Names of objects, or their generateName, in which * stands for any text.
                      type: array
                      minItems: 1
                      maxItems: 256
                      items: { type: string, minLength: 1, maxLength: 512 }
                    users:
                      description: Names of the users who write, in which * stands for any text.
                      type: array
                      minItems: 1
                      maxItems: 256
                      items: { type: string, minLength: 1, maxLength: 512 }
                    kinds:
                      description: Exact kinds, such as DaemonSet.
                      type: array
                      minItems: 1
                      maxItems: 256
                      items: { type: string, minLength: 1, maxLength: 512 }
                    groups:
                      description: Exact groups of the user who writes.
                      type: array
                      minItems: 1
                      maxItems: 256
                      items: { type: string, minLength: 1, maxLength: 512 }
                    roles:
                      description: NAMESPACE:NAME of a role that a RoleBinding in that namespace gives the user who writes.
                      type: array
                      minItems: 1
                      maxItems: 256
                      items: { type: string, minLength: 1, maxLength: 512, pattern: "^[-a-z0-9]+:." }
                    clusterRoles:
                      description: ClusterRoles that a ClusterRoleBinding gives the user who writes.
                      type: array
                      minItems: 1
                      maxItems: 256
                      items: { type: string, minLength: 1, maxLength: 512 }
                    containers:
                      description: Names of containers, in which * stands for any text. Only their violations are excused.
                      type: array
                      minItems: 1
                      maxItems: 256
                      items: { type: string, minLength: 1, maxLength: 512 }
                    images:
                      description: Images, in which * stands for any text. Only their containers' violations are excused.
                      type: array
                      minItems: 1
                      maxItems: 256
                      items: { type: string, minLength: 1, maxLength: 512 }
                    namespaceLabels:
                      description: A label selector for the object's namespace.
                      type: object
                      minProperties: 1
                      x-kubernetes-map-type: atomic
                      properties:
                        matchLabels:
                          type: object
                          maxProperties: 64
                          additionalProperties: { type: string, maxLength: 63 }
                        matchExpressions:
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: { type: string, minLength: 1, maxLength: 317 }
                              operator: { type: string, enum: [In, NotIn, Exists, DoesNotExist] }
                              values:
                                type: array
                                maxItems: 256
                                items: { type: string, maxLength: 63 }
                            x-kubernetes-validations:
                              - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                                message: In and NotIn need values, and Exists and DoesNotExist take none.
                    labels:
                      description: A label selector for the object. An update is judged by its new labels.
                      type: object
                      minProperties: 1
                      x-kubernetes-map-type: atomic
                      properties:
                        matchLabels:
                          type: object
                          maxProperties: 64
                          additionalProperties: { type: string, maxLength: 63 }
                        matchExpressions:
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: { type: string, minLength: 1, maxLength: 317 }
                              operator: { type: string, enum: [In, NotIn, Exists, DoesNotExist] }
                              values:
                                type: array
                                maxItems: 256
                                items: { type: string, maxLength: 63 }
                            x-kubernetes-validations:
                              - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                                message: In and NotIn need values, and Exists and DoesNotExist take none.
                reason:
                  type: string
                  description: Why the exception is needed, for whoever reviews it later.
                  maxLength: 1024
                  x-kubernetes-validations:
                    - rule: self.trim() != ''
                      message: must say why the exception is needed.
                expires:
                  type: string
                  format: date-time
                  description: When it stops excusing, such as 2031-03-01T00:00:00Z. Without it, it never does.
            status:
              type: object
              description: Kept by the controller. The replicas go by the spec alone.
              properties:
                observedGeneration: { type: integer, format: int64 }
                valid:
                  type: boolean
                  description: False if some part of it can excuse nothing, such as a misspelt rule or code.
                expired: { type: boolean }
                message:
                  type: string
                  description: What is wrong with it, if anything.
                excusedObjects:
                  type: integer
                  description: How many objects it excused in the last audit. A workload and its Pods count as one.
