apiVersion: gatehouse.dev/v1alpha1
kind: Config
# These two settings make a first install refuse nothing that worked before. Tighten them once `gatehouse audit` is clean.
domains:
  unclaimed: Allow
rules:
  hostname-required: { mode: warn }
