apiVersion: v1
kind: ConfigMap
metadata: { name: plain, namespace: team-a }
data: { colour: blue }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: meets-condition, namespace: team-a }
data: { secret: a }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: misses-condition, namespace: team-b }
data: { secret: a }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: exempt, namespace: exempt }
data: { secret: a }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: by-user, namespace: team-a }
data: { whoami: a }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: throws, namespace: team-a }
data: { throws: "yes" }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: warned, namespace: team-a }
data: { old: a }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: reinvoked, namespace: team-a }
data: { step: "1" }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: two-entries, namespace: team-a }
data: { secret: a, whoami: a, old: a }
---
apiVersion: v1
kind: Pod
metadata: { name: allowed, namespace: team-a }
spec:
  containers: [{ name: a, image: nginx }, { name: b, image: registry.example.com/shop/api:1 }]
---
apiVersion: v1
kind: Pod
metadata: { name: two-problems, namespace: team-a }
spec:
  initContainers: [{ name: a, image: someone/tool }]
  containers: [{ name: b, image: registry.example.com.evil.test/api }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: labelled, namespace: team-a, labels: { team: a } }
spec:
  selector: { matchLabels: &app { app: web } }
  template: { metadata: { labels: *app }, spec: { containers: [{ name: app, image: nginx }] } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: unlabelled, namespace: team-a, labels: {} }
spec:
  selector: { matchLabels: &app { app: web } }
  template: { metadata: { labels: *app }, spec: { containers: [{ name: app, image: nginx }] } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: before-its-namespace, namespace: strict, labels: { team: a } }
spec:
  selector: { matchLabels: &app { app: web } }
  template: { metadata: { labels: *app }, spec: { containers: [{ name: app, image: nginx }] } }
---
apiVersion: v1
kind: Namespace
metadata:
  name: strict
  annotations: { example.com/required-labels: cost-centre }
