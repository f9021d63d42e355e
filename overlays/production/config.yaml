apiVersion: gatehouse.dev/v1alpha1
kind: Config
# These are the defaults, which refuse nothing that worked before. Tighten both once `gatehouse audit` is clean.
domains:
  unclaimed: Allow
rules:
  hostname-required: { mode: warn }
