import { defineRule, kinds } from "gatehouse";

const SHARED = { matchLabels: { shared: "true" } };

/** Reads one ConfigMap, and the labelled ones of a namespace. The label `peek` makes it read another namespace's. */
export default defineRule({
  name: "known-teams",
  match: [kinds.ServiceAccount],
  lookups: [
    { resource: kinds.ConfigMap, namespace: "platform", name: "teams" },
    { resource: kinds.ConfigMap, namespace: "guests", labelSelector: SHARED },
  ],
  async validate({ metadata }, { state }) {
    const { team, peek = "platform" } = metadata?.labels ?? {};
    if (team === undefined) return [];
    const teams = await state.get(kinds.ConfigMap, "teams", peek);
    const guests = state.list(kinds.ConfigMap, "guests", { labelSelector: SHARED });
    if (teams?.data?.[team] || guests.some((guest) => guest.metadata?.name === team)) return [];
    return [{ code: "unknown", field: "metadata.labels", message: "Nobody knows this team.", remedy: "Name another." }];
  },
  probe: { object: { apiVersion: "v1", kind: "ServiceAccount", metadata: { labels: { team: "nobody" } } } },
});
