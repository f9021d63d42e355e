// It shares ConfigMaps with another module, and Ingresses with the built-in rules.
import { defineRule, kinds } from "gatehouse";

const violation = { code: "draft", field: "metadata.labels[draft]", message: "This is a draft.", remedy: "Finish it." };
const metadata = { labels: { draft: "true" } };
const spec = { defaultBackend: { service: { name: "probe", port: { number: 80 } } } };

export default defineRule({
  name: "no-drafts",
  match: [kinds.ConfigMap, kinds.Ingress],
  validate: (object) => (object.metadata?.labels?.draft ? [violation] : []),
  probe: [
    { object: { apiVersion: "v1", kind: "ConfigMap", metadata } },
    { object: { apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata, spec } },
  ],
});
