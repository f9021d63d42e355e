// A team's rule that asks a service outside the cluster about every Secret.
import { defineRule, kinds, z } from "gatehouse";

export default defineRule({
  name: "asks-outside",
  match: [kinds.Secret],
  options: z.object({ url: z.string() }),

  async validate(_, { fetch, options }) {
    if ((await fetch(options.url)).ok) return [];
    return [{ code: "vetoed", field: "data", message: "The service said no.", remedy: "Ask its owners." }];
  },

  probe: {
    object: { apiVersion: "v1", kind: "Secret" },
    fetch: async () => new Response(null, { status: 403 }),
  },
});
