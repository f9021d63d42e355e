import { defineRule, kinds } from "gatehouse";

const violation = { code: "found", field: "data.password", message: "This is a password.", remedy: "Use a Secret." };

export default defineRule({
  name: "no-passwords",
  match: [kinds.ConfigMap],
  validate: ({ data }) => (data?.password ? [violation] : []),
  probe: { object: { apiVersion: "v1", kind: "ConfigMap", data: { password: "probe" } } },
});
