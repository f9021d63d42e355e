import { defineRule, kinds } from "gatehouse";

export default defineRule({
  name: "stamp",
  match: [kinds.ConfigMap],
  mutate(object) {
    object.data = { ...object.data, stamped: "true" };
  },
  probe: { object: { apiVersion: "v1", kind: "ConfigMap" } },
});
