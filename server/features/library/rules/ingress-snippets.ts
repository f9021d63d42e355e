// No Ingress writes the proxy's configuration itself, which would let it read other tenants' traffic and keys.
import { defineRule, kinds } from "../../../api.ts";
import { every, literal } from "../shared/cel.ts";

/** The NGINX controllers and HAProxy's own call them snippets, under any prefix. HAProxy Ingress says `config-`. */
const SNIPPET = /snippets?$|^(haproxy-ingress\.github\.io|ingress\.kubernetes\.io)[/]config-/;

const ANNOTATIONS_CHANGE = {
  name: "annotations-change",
  expression: "object.?metadata.?annotations.orValue({}) != oldObject.?metadata.?annotations.orValue({})",
};

const PLAIN = {
  apiVersion: "networking.k8s.io/v1",
  kind: "Ingress",
  spec: { defaultBackend: { service: { name: "probe", port: { number: 80 } } } },
};
const WITH_SNIPPET = { ...PLAIN, metadata: { annotations: { "probe.invalid/server-snippet": "return 200;" } } };

export const ingressSnippets = defineRule({
  name: "ingress-snippets",
  severity: "high",
  category: "Networking",
  optIn: true,
  codes: ["snippet"],
  match: [
    kinds.Ingress,
    // A write to `status` can change annotations too, though a controller's never does.
    { resource: kinds.Ingress, subresource: "status", operations: ["UPDATE"], matchConditions: [ANNOTATIONS_CHANGE] },
  ],

  *validate({ metadata }) {
    const annotations = metadata?.annotations ?? {};
    for (const key of Object.keys(annotations)) {
      if (!SNIPPET.test(key)) continue;
      yield {
        code: "snippet",
        field: `metadata.annotations[${key}]`,
        value: annotations[key],
        message: "This annotation holds raw configuration for a proxy that other namespaces share.",
        remedy: "Remove it, and use the controller's annotation for that setting.",
      };
    }
  },

  skipIf: every("object.metadata.annotations", "k", `!k.matches(${literal(SNIPPET.source)})`),

  probe: [{ object: WITH_SNIPPET }, { object: WITH_SNIPPET, oldObject: PLAIN, subresource: "status" }],
});
