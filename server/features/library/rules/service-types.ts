// Services are of the listed types, and none takes an address of its own choosing (CVE-2020-8554).
import { isDeepStrictEqual } from "node:util";
import { defineRule, kinds, z, type k8s } from "../../../api.ts";
import { allOf, anyOf, literal, valueAt } from "../shared/cel.ts";

const TYPES = ["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"] as const;

const CERT_MANAGER = "system:serviceaccount:cert-manager:cert-manager";
const SOLVER_LABEL = "acme.cert-manager.io/http01-solver";

export const serviceTypes = defineRule({
  name: "service-types",
  severity: "medium",
  category: "Networking",
  optIn: true,
  codes: ["type", "external-ips"],
  match: [kinds.Service],
  ratchet: true,
  options: z.strictObject({
    types: z.array(z.enum(TYPES)).min(1).default(["ClusterIP"]),
    /** The user whose HTTP-01 solvers may be NodePorts. Anyone can copy their label. */
    certManager: z.string().min(1).default(CERT_MANAGER),
  }),

  *validate(service, { options: { types, certManager }, user, oldObject }) {
    const type = service.spec?.type || "ClusterIP";
    const isAllowed = types.some((allowed) => allowed === type) || (isSolver(service) && user.username === certManager);
    if (!isAllowed) {
      yield {
        code: "type",
        field: "spec.type",
        value: type,
        message: "Services of this type are not allowed.",
        remedy: `Write ${types.map((allowed) => `"type: ${allowed}"`).join(" or ")}.`,
        ...(oldObject && takesOverSolver(service, oldObject) && { scopes: ["another use"] }),
      };
    }
    for (const [index, address] of (service.spec?.externalIPs ?? []).entries()) {
      yield {
        code: "external-ips",
        field: `spec.externalIPs[${index}]`,
        value: address,
        message: "An external IP takes over the cluster's traffic to that address.",
        remedy: "Remove spec.externalIPs.",
      };
    }
  },

  skipIf({ options: { types, certManager } }) {
    const type = valueAt("object.spec.type", '"ClusterIP"');
    const isOwnSolver = allOf(
      `${type} == "NodePort"`,
      `object.?metadata.?labels[?${literal(SOLVER_LABEL)}].orValue("") == "true"`,
      `${valueAt("request.userInfo.username", '""')} == ${literal(certManager)}`,
    );
    return allOf(
      anyOf(`${type} in ${literal(types)}`, isOwnSolver),
      `${valueAt("object.spec.externalIPs", "[]")}.size() == 0`,
    );
  },

  probe: {
    options: { types: ["ClusterIP"], certManager: CERT_MANAGER },
    object: { apiVersion: "v1", kind: "Service", spec: { type: "ExternalName", externalName: "probe.invalid" } },
  },
});

const isSolver = ({ metadata, spec }: k8s.V1Service) =>
  spec?.type === "NodePort" && metadata?.labels?.[SOLVER_LABEL] === "true";

/** The ratchet would let a tenant point a solver's port elsewhere, or take the label off. */
function takesOverSolver(service: k8s.V1Service, stored: k8s.V1Service): boolean {
  const useOf = ({ metadata, spec }: k8s.V1Service) => [spec, metadata?.labels];
  return isSolver(stored) && !isDeepStrictEqual(useOf(service), useOf(stored));
}
