// A team's rule that reads a looked-up kind.
import { defineRule, kinds } from "gatehouse";

export default defineRule({
  name: "needs-service",
  match: [kinds.ConfigMap],
  lookups: [kinds.Service],

  validate({ data }, { state }) {
    const wanted = data?.["service"];
    if (!wanted || state.list(kinds.Service).some((service) => service.metadata?.name === wanted)) return [];
    return [{ code: "missing", field: "data.service", message: "No such Service.", remedy: "Create it." }];
  },

  probe: { object: { apiVersion: "v1", kind: "ConfigMap", data: { service: "no-such-service" } } },
});
