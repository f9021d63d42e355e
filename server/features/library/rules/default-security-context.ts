// Gives each container what the restricted standard asks for, wherever neither it nor its Pod has said otherwise.
import { definePodRule, type k8s, type Pod } from "../../../api.ts";
import { allOf, anyOf, everyContainer, present, valueAt } from "../shared/cel.ts";
import { containersIn } from "../shared/containers.ts";
import { BARE_POD } from "../shared/probe.ts";

const SECCOMP_ANNOTATION = "container.seccomp.security.alpha.kubernetes.io/";

const inherits = (field: string) =>
  anyOf(present(`c.securityContext.${field}`), present(`object.spec.securityContext.${field}`));

export const defaultSecurityContext = definePodRule({
  name: "default-security-context",
  optIn: true,
  updates: ["spec", "ephemeralcontainers"],

  mutate(pod) {
    for (const { container } of containersIn(pod)) {
      const defaults = defaultsFor(container, pod);
      if (Object.keys(defaults).length > 0) Object.assign((container.securityContext ??= {}), defaults);
    }
  },

  skipIf: everyContainer(
    allOf(
      inherits("runAsNonRoot"),
      anyOf(
        allOf(
          inherits("seccompProfile"),
          present("c.securityContext.allowPrivilegeEscalation"),
          `${valueAt("c.securityContext.capabilities.drop", "[]")}.size() > 0`,
        ),
        `${valueAt("object.spec.os.name", '""')} == "windows"`,
      ),
    ),
  ),

  probe: { object: BARE_POD },
});

/** Nothing that contradicts what is stated, for which the API server or the kubelet would refuse the Pod. */
function defaultsFor(
  { name, securityContext }: Pick<k8s.V1Container, "name" | "securityContext">,
  { metadata, spec }: Pod,
): k8s.V1SecurityContext {
  const own = securityContext ?? {};
  const shared = spec.securityContext ?? {};
  const defaults: k8s.V1SecurityContext = {};
  if (own.privileged || (own.windowsOptions?.hostProcess ?? shared.windowsOptions?.hostProcess)) return defaults;

  const asksForRoot = (own.runAsUser ?? shared.runAsUser) === 0;
  if (isUnset(own.runAsNonRoot ?? shared.runAsNonRoot) && !asksForRoot) defaults.runAsNonRoot = true;
  // A Windows Pod may not have the other fields.
  if (spec.os?.name === "windows") return defaults;

  if (isUnset(own.seccompProfile ?? shared.seccompProfile ?? metadata?.annotations?.[SECCOMP_ANNOTATION + name])) {
    defaults.seccompProfile = { type: "RuntimeDefault" };
  }
  const isAdministrator = own.capabilities?.add?.some((added) => /^(CAP_)?SYS_ADMIN$/.test(added));
  if (isUnset(own.allowPrivilegeEscalation) && !isAdministrator) defaults.allowPrivilegeEscalation = false;
  if (!own.capabilities?.drop?.length) defaults.capabilities = Object.assign({}, own.capabilities, { drop: ["ALL"] });
  return defaults;
}

const isUnset = (value: unknown) => value === undefined || value === null;
