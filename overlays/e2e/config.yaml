apiVersion: gatehouse.dev/v1alpha1
kind: Config
certificates:
  # One API server sees a new caBundle within milliseconds. This leaves the suite time to kill the leader half-way.
  settleTime: 5s
