import { compliantContainer, HARDENED, object, pod, REGISTRY, type Fields } from "../../../../test/library/objects.ts";

const many = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, index) => make(index));
const containers = (count: number, prefix: string, fields: Fields = {}) =>
  many(count, (index) => ({ ...compliantContainer(`${prefix}${index}`), ...fields }));
const annotations = (count: number) => Object.fromEntries(many(count, (index) => [`example.com/n${index}`, ""]));
const volumes = (count: number) => many(count, (index) => ({ name: `v${index}`, csi: { driver: "example.com" } }));

/** Each list is as long as a skipIf will walk. */
const AT_THE_GUARDS = {
  image: `${REGISTRY}/${"a".repeat(370)}:1`,
  ports: many(64, (index) => ({ containerPort: index + 1 })),
  securityContext: {
    ...HARDENED,
    capabilities: { add: many(64, () => "NET_BIND_SERVICE"), drop: [...many(63, () => "KILL"), "ALL"] },
  },
};

/** Pods that would cost a careless condition more than the API server allows. */
export const LARGE_PODS = [
  pod({}, { containers: containers(500, "c") }),
  pod({}, { containers: [...containers(499, "c"), { name: "last", image: "nginx" }] }),
  pod(
    {},
    {
      containers: containers(32, "c", AT_THE_GUARDS),
      initContainers: containers(32, "i", AT_THE_GUARDS),
      volumes: volumes(64),
    },
    { annotations: annotations(64) },
  ),
  pod({}, { volumes: volumes(1000) }, { annotations: annotations(1000) }),
  pod({ image: `${REGISTRY}/${"a".repeat(500_000)}:1` }),
];

const NAMES = many(64, () => "a".repeat(100));

export const LARGE_ROLE = object("rbac.authorization.k8s.io/v1", "Role", {
  rules: many(64, () => ({ apiGroups: NAMES, resources: NAMES, verbs: NAMES })),
});
