# A Job cannot be changed or run twice, so each upgrade needs a Job with a new name. The gate's Job takes the name of
# the ConfigMap, whose hash covers the Config, the rule modules and the image. Overlays on top of this one inherit that.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - { kind: Job, path: metadata/name }
images:
  - { kind: ConfigMap, path: data/image }
