// Its skipIf walks a list of any length.
import { defineRule, kinds } from "gatehouse";

const containers = [{ name: "app", image: "app:1" }];

export default defineRule({
  name: "no-root-group",
  match: [kinds.PodTemplate],
  validate: ({ template }) =>
    template?.spec?.securityContext?.supplementalGroups?.includes(0)
      ? [{ code: "root", field: "template.spec.securityContext", message: "Group 0 is root's.", remedy: "Remove it." }]
      : [],
  skipIf: "object.?template.?spec.?securityContext.?supplementalGroups.orValue([]).all(group, group != 0)",
  probe: {
    object: {
      apiVersion: "v1",
      kind: "PodTemplate",
      template: { spec: { containers, securityContext: { supplementalGroups: [0] } } },
    },
  },
});
