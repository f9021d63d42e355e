// The variables and libraries of each kind of policy.
import { AUTHORIZER_VARIABLES, extensions, kubernetes, mutation, REQUEST, type Library } from "../../../cel/cel.ts";
import { certificates } from "./libraries/certificates.ts";
import { helpers } from "./libraries/helpers.ts";
import { images } from "./libraries/images.ts";
import { clusterResources, outside, tenantResources } from "./libraries/world.ts";

const admission = kubernetes.extend({
  libraries: [mutation],
  variables: { object: "dyn", oldObject: "dyn", namespaceObject: "dyn", request: REQUEST, ...AUTHORIZER_VARIABLES },
});

export const KUBERNETES = admission.extend({ variables: { params: "dyn" } });

const kyvernoWith = (resources: Library) =>
  admission.extend({
    libraries: [...extensions, helpers, images, certificates, outside, resources],
    variables: { exceptions: { allowedImages: "list<string>", allowedValues: "list<string>" } },
    allowsMixedLiterals: true,
  });

export const KYVERNO = kyvernoWith(clusterResources);
export const NAMESPACED_KYVERNO = kyvernoWith(tenantResources);
