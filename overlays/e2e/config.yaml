apiVersion: gatehouse.dev/v1alpha1
kind: Config
domains:
  unclaimed: Deny
certificates:
  # One API server sees a new caBundle within milliseconds. This leaves the suite time to kill the leader half-way.
  settleTime: 5s
