apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: { name: disallow-latest }
spec:
  rules:
    - name: tagged
      match:
        any: [{ resources: { kinds: [Pod] } }]
      validate:
        failureAction: Enforce
        message: Give each image a tag other than latest.
        pattern:
          spec:
            containers: [{ image: "*:* & !*:latest" }]
