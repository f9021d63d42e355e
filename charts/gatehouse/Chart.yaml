apiVersion: v2
name: gatehouse
description: A Kubernetes admission webhook service that stays up, and can prove that it is up
type: application
version: 0.3.0
appVersion: 0.3.0
# ValidatingAdmissionPolicy guards the probes.
kubeVersion: ">=1.30.0-0"
keywords: [admission, webhook, policy, gateway-api]
