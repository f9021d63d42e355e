apiVersion: v1
kind: ServiceAccount
metadata:
  name: gatehouse-controller
  namespace: gatehouse-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gatehouse-controller
rules:
  # No create: a configuration that was deleted must stay deleted.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [gatehouse]
    verbs: [get, list, watch, patch]
  - apiGroups: [gatehouse.dev]
    resources: [domains]
    verbs: [get, list, watch, patch]
  - apiGroups: [gatehouse.dev]
    resources: [domains/status]
    verbs: [update, patch]
  - apiGroups: [gatehouse.dev]
    resources: [domainclaims]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, listenersets, httproutes, grpcroutes, tlsroutes]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.x-k8s.io]
    resources: [xlistenersets]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  # For the audit, which lists each kind that a rule validates, and for the exceptions' status.
  - apiGroups: [gatehouse.dev]
    resources: [ruleexceptions]
    verbs: [list, watch]
  - apiGroups: [gatehouse.dev]
    resources: [ruleexceptions/status]
    verbs: [patch]
  # The addresses of the API servers, each of which is probed.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [kubernetes]
    verbs: [get]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports, clusterpolicyreports]
    verbs: [get, list, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gatehouse-controller
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gatehouse-controller }
subjects:
  - { kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gatehouse-controller
  namespace: gatehouse-system
rules:
  # RBAC cannot limit create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gatehouse-controller]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [gatehouse-ca, gatehouse-webhook-tls]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [services, pods]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gatehouse-controller
  namespace: gatehouse-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatehouse-controller }
subjects:
  - { kind: ServiceAccount, name: gatehouse-controller, namespace: gatehouse-system }
