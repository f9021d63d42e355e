# Takes out every right on Domains and routes. Also set `domains: {enabled: false}` in your Config.
# The CRDs stay, or pruning would delete every Domain with them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - target: { kind: ClusterRole, name: "gatehouse-domains-(view|admin)" }
    patch: |
      { $patch: delete, apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: { name: any } }
  # A role's rules have no key but their place, so each is tested before it is removed.
  - target: { kind: ClusterRole, name: gatehouse-webhook }
    patch: |
      - { op: test, path: /rules/0/resources/0, value: domains }
      - { op: remove, path: /rules/0 }
  - target: { kind: ClusterRole, name: gatehouse-controller }
    patch: |
      - { op: test, path: /rules/1/resources/0, value: domains }
      - { op: remove, path: /rules/1 }
      - { op: test, path: /rules/1/resources/0, value: domains/status }
      - { op: remove, path: /rules/1 }
      - { op: test, path: /rules/1/resources/0, value: domainclaims }
      - { op: remove, path: /rules/1 }
      - { op: test, path: /rules/1/resources/0, value: gateways }
      - { op: remove, path: /rules/1 }
      - { op: test, path: /rules/1/resources/0, value: xlistenersets }
      - { op: remove, path: /rules/1 }
      - { op: test, path: /rules/1/resources/0, value: ingresses }
      - { op: remove, path: /rules/1 }
  - target: { kind: Role, name: gatehouse-probe }
    patch: |
      - { op: test, path: /rules/0/resources/0, value: domains }
      - { op: remove, path: /rules/0 }
      - { op: test, path: /rules/0/resources/0, value: gateways }
      - { op: remove, path: /rules/0 }
      - { op: test, path: /rules/0/resources/0, value: xlistenersets }
      - { op: remove, path: /rules/0 }
      - { op: test, path: /rules/0/resources/0, value: ingresses }
      - { op: remove, path: /rules/0 }
