// Rules whose verdicts depend on the API server's own part: conditions, users, and the order of mutators.
import { defineRule, kinds } from "gatehouse";

const flag = (field, message) => [{ code: "flagged", field, message, remedy: "Undo it." }];
const when = (expression) => [{ resource: kinds.ConfigMap, matchConditions: [{ name: "when", expression }] }];
const has = (key) => `object.?data.?${key}.hasValue()`;
const probe = (data) => ({ object: { apiVersion: "v1", kind: "ConfigMap", data } });

export default [
  defineRule({
    name: "conditional",
    match: when(`${has("secret")} && request.namespace != "team-b"`),
    probe: probe({ secret: "" }),
    validate: () => flag("data.secret", "This belongs in a Secret."),
  }),
  defineRule({
    name: "by-user",
    match: when(has("whoami")),
    probe: probe({ whoami: "" }),
    validate: (_, { user }) => flag("data.whoami", `In system:masters: ${user.groups?.includes("system:masters")}.`),
  }),
  defineRule({
    name: "throws",
    match: when(has("throws")),
    probe: probe({ throws: "no" }),
    validate({ data }) {
      if (data.throws === "yes") throw new Error("as it was told to");
      return flag("data.throws", "This is only for the probe.");
    },
  }),
  defineRule({
    name: "only-warns",
    mode: "warn",
    match: when(has("old")),
    probe: probe({ old: "" }),
    validate: () => flag("data.old", "This is deprecated."),
  }),
  // This one runs first, and has work only when it is called again after the next.
  defineRule({
    name: "a-second-step",
    match: when(has("step")),
    probe: probe({ step: "2" }),
    mutate({ data }) {
      if (data.step === "2") Object.assign(data, { step: "3", secret: "" });
    },
  }),
  defineRule({
    name: "b-first-step",
    match: when(has("step")),
    probe: probe({ step: "1" }),
    mutate({ data }) {
      if (data.step === "1") data.step = "2";
    },
  }),
  defineRule({
    name: "shuffles",
    match: [kinds.Pod],
    probe: {
      object: {
        apiVersion: "v1",
        kind: "Pod",
        spec: { containers: [{ name: "app", image: "nginx" }], nodeSelector: { shuffle: "me" } },
      },
    },
    mutate({ spec }) {
      if (spec?.nodeSelector?.shuffle !== "me") return;
      spec.nodeSelector = { "example.com/shuffled": "yes" };
      spec.tolerations = [{ key: "first", operator: "Exists" }, ...(spec.tolerations ?? []).toReversed()];
    },
  }),
];
