// A team's rules, for the test of them all on a real API server.
import { containers, definePodRule, defineRule, kinds } from "gatehouse";

const flag = (field: string, code = "no") => ({ code, field, message: "Not allowed.", remedy: "Undo it." });
const pod = (metadata = {}, container = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata,
  spec: { containers: [{ name: "app", image: "app", ...container }] },
});

const twenty = Array.from({ length: 20 }, (_, index) =>
  defineRule({
    name: `rule-${index + 1}`,
    match: [kinds.Pod],
    validate: ({ metadata }) => (metadata?.labels?.["bad"] ? [flag("metadata.labels")] : []),
    probe: { object: pod({ labels: { bad: "yes" } }) },
  }),
);

const unprivileged = definePodRule({
  name: "unprivileged",
  validate: (given) =>
    containers(given).flatMap(({ container, field }) =>
      container.securityContext?.privileged ? flag(`${field}.securityContext.privileged`, "privileged") : [],
    ),
  skipIf: `[object.spec.containers, object.spec.?initContainers.orValue([]), object.spec.?ephemeralContainers.orValue([])]
    .all(list, list.all(c, !c.?securityContext.?privileged.orValue(false)))`,
  probe: { object: pod({}, { securityContext: { privileged: true } }) },
});

/** On updates too, which is the mistake that must not make an older Pod or Job uneditable. */
const sidecar = defineRule({
  name: "sidecar",
  match: [kinds.Pod, kinds.Job].map((resource) => ({
    resource,
    matchConditions: [{ name: "asked", expression: "object.metadata.?labels.?sidecar.hasValue()" }],
  })),
  mutate({ spec, metadata }) {
    const list = (spec && "template" in spec ? spec.template.spec : spec)?.containers ?? [];
    if (!list.some(({ name }) => name === "sidecar")) list.unshift({ name: "sidecar", image: "sidecar" });
    if (metadata?.labels) metadata.labels["seen"] = "yes";
  },
  probe: [
    { object: pod({ labels: { sidecar: "yes" } }) },
    {
      object: {
        apiVersion: "batch/v1",
        kind: "Job",
        metadata: { labels: { sidecar: "yes" } },
        spec: { template: { spec: { ...pod().spec, restartPolicy: "Never" } } },
      },
    },
  ],
});

const probe = { object: { apiVersion: "v1", kind: "ConfigMap", data: { bad: "yes", worse: "yes" } } };
const onData = (key: string) => (object: { data?: Record<string, string> }) =>
  object.data?.[key] ? [flag(`data.${key}`)] : [];

export default [
  ...twenty,
  unprivileged,
  sidecar,
  defineRule({ name: "maps", match: [kinds.ConfigMap], validate: onData("bad"), probe }),
  defineRule({ name: "maps-open", match: [kinds.ConfigMap], onError: "admit", validate: onData("worse"), probe }),
  defineRule({
    name: "kept",
    match: [{ resource: kinds.ConfigMap, operations: ["DELETE"] }],
    validate: onData("bad"),
    skipIf: "oldObject == null || !oldObject.?data.?bad.hasValue()",
    probe,
  }),
];
