// Small objects that the real schemas accept. They are in team-a unless `within` moves them.
const GATEWAY_API = "gateway.networking.k8s.io/v1";

const object = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: "it", namespace: "team-a" }, spec });

export const SHARED = { name: "public", namespace: "platform" };
export const BACKEND = { service: { name: "app", port: { number: 80 } } };

export const domain = (domainName) => object("gatehouse.dev/v1alpha1", "Domain", { domainName });

export function route(hostnames, spec = {}, kind = "HTTPRoute") {
  const rules = [{ backendRefs: [{ name: "app", port: 80 }] }];
  return object(GATEWAY_API, kind, { parentRefs: [SHARED], hostnames, rules, ...spec });
}

/** Each listener is its hostname, or the fields in which it differs from plain HTTP. */
function listenersOf(listeners) {
  return listeners.map((listener, index) => ({
    name: `listener-${index}`,
    protocol: "HTTP",
    port: 80,
    ...(typeof listener === "string" ? { hostname: listener } : listener),
  }));
}

export function gateway(listeners, spec = {}) {
  return object(GATEWAY_API, "Gateway", { gatewayClassName: "internal", listeners: listenersOf(listeners), ...spec });
}

export function listenerSet(listeners, spec = {}) {
  return object(GATEWAY_API, "ListenerSet", { parentRef: SHARED, listeners: listenersOf(listeners), ...spec });
}

export function xListenerSet(listeners, spec = {}) {
  return { ...listenerSet(listeners, spec), apiVersion: "gateway.networking.x-k8s.io/v1alpha1", kind: "XListenerSet" };
}

export function ingress(hosts, spec = {}) {
  const http = { paths: [{ path: "/", pathType: "Prefix", backend: BACKEND }] };
  const rules = hosts.map((host) => ({ host, http }));
  return object("networking.k8s.io/v1", "Ingress", { ingressClassName: "internal", rules, ...spec });
}

export const withMetadata = (metadata, it) => ({ ...it, metadata: { ...it.metadata, ...metadata } });
export const within = (namespace, it) => withMetadata({ namespace }, it);
export const annotated = (annotations, it) => withMetadata({ annotations }, it);

/** For each kind, an object with these hostnames, and the field that holds the first. */
export const ROUTING_KINDS = {
  Gateway: { of: gateway, field: "spec.listeners[0].hostname" },
  ListenerSet: { of: listenerSet, field: "spec.listeners[0].hostname" },
  XListenerSet: { of: xListenerSet, field: "spec.listeners[0].hostname" },
  HTTPRoute: { of: route, field: "spec.hostnames[0]" },
  GRPCRoute: { of: (hostnames, spec = {}) => route(hostnames, spec, "GRPCRoute"), field: "spec.hostnames[0]" },
  TLSRoute: { of: (hostnames, spec = {}) => route(hostnames, spec, "TLSRoute"), field: "spec.hostnames[0]" },
  Ingress: { of: ingress, field: "spec.rules[0].host" },
};
