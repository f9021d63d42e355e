// The controls that keep a Pod from the known ways out of its containers.
import { absentOr, allOf, every, literal, present, valueAt } from "../../shared/cel.ts";
import { CONTAINER_CONTEXT, inEveryContext, POD_CONTEXT, type Control } from "./control.ts";

const REMOVE = "Remove this field.";

const hostProcess: Control = {
  code: "host-process",
  message: "A HostProcess container runs directly on its Windows node.",
  check({ owners }, report) {
    for (const { field, context } of owners) {
      if (context.windowsOptions?.hostProcess)
        report(`${field}.securityContext.windowsOptions.hostProcess`, true, REMOVE);
    }
  },
  holds: inEveryContext((context) => `!${valueAt(`${context}.windowsOptions.hostProcess`, "false")}`),
};

const HOST_NAMESPACES = ["hostNetwork", "hostPID", "hostIPC"] as const;

const hostNamespaces: Control = {
  code: "host-namespaces",
  message: "A Pod may not share its node's namespaces.",
  check({ spec }, report) {
    for (const name of HOST_NAMESPACES) if (spec[name]) report(`spec.${name}`, true, REMOVE);
  },
  holds: { pod: allOf(...HOST_NAMESPACES.map((name) => `!object.spec.?${name}.orValue(false)`)) },
};

const privileged: Control = {
  code: "privileged",
  message: "A privileged container has the run of its node.",
  check({ containers }, report) {
    for (const { field, context } of containers) {
      if (context.privileged) report(`${field}.securityContext.privileged`, true, REMOVE);
    }
  },
  holds: { container: `!${valueAt(`${CONTAINER_CONTEXT}.privileged`, "false")}` },
};

export function addsOnly(allowed: readonly string[]): Control {
  const remedy = `Add only ${allowed.join(", ")}.`;
  return {
    code: "capabilities",
    message: "A container may not have this capability.",
    check({ containers }, report) {
      for (const { field, context } of containers) {
        context.capabilities?.add?.forEach((name, index) => {
          if (allowed.includes(name)) return;
          report(`${field}.securityContext.capabilities.add[${index}]`, name, remedy);
        });
      }
    },
    holds: { container: every(`${CONTAINER_CONTEXT}.capabilities.add`, "x", `x in ${literal(allowed)}`) },
  };
}

const capabilities = addsOnly([
  "AUDIT_WRITE",
  "CHOWN",
  "DAC_OVERRIDE",
  "FOWNER",
  "FSETID",
  "KILL",
  "MKNOD",
  "NET_BIND_SERVICE",
  "SETFCAP",
  "SETGID",
  "SETPCAP",
  "SETUID",
  "SYS_CHROOT",
]);

const hostPathVolumes: Control = {
  code: "host-path-volumes",
  message: "A Pod may not mount its node's files.",
  check({ spec }, report) {
    spec.volumes?.forEach(({ hostPath }, index) => {
      if (!hostPath) return;
      report(`spec.volumes[${index}].hostPath`, hostPath.path, 'Use "emptyDir: {}" or a persistentVolumeClaim.');
    });
  },
  holds: { volume: "!has(v.hostPath)" },
};

const hostPorts: Control = {
  code: "host-ports",
  message: "A container may not take a port of its node.",
  check({ spec, containers }, report) {
    for (const { field, container } of containers) {
      container.ports?.forEach(({ hostPort, containerPort }, index) => {
        // On the node's network the API server makes each port a host port, in the Pod but not in its template.
        const port = hostPort || (spec.hostNetwork && containerPort);
        if (port)
          report(`${field}.ports[${index}].hostPort`, port, "Use neither hostPort nor hostNetwork, but a Service.");
      });
    }
  },
  // `host-namespaces` covers the node's network.
  holds: { container: every("c.ports", "x", "x.?hostPort.orValue(0) == 0") },
};

const PROBES = ["livenessProbe", "readinessProbe", "startupProbe"] as const;
const HOOKS = ["postStart", "preStop"] as const;
const ACTIONS = ["httpGet", "tcpSocket"] as const;

const hasNoHost = (handler: string) =>
  absentOr(handler, allOf(...ACTIONS.map((action) => `!has(${handler}.?${action}.host)`)));

const hostProbes: Control = {
  code: "host-probes",
  message: "A probe or hook may not send the kubelet to another host.",
  check({ containers }, report) {
    for (const { field, container } of containers) {
      for (const action of ACTIONS) {
        for (const probe of PROBES) {
          const host = container[probe]?.[action]?.host;
          if (host) report(`${field}.${probe}.${action}.host`, host, REMOVE);
        }
        for (const hook of HOOKS) {
          const host = container.lifecycle?.[hook]?.[action]?.host;
          if (host) report(`${field}.lifecycle.${hook}.${action}.host`, host, REMOVE);
        }
      }
    }
  },
  holds: {
    container: allOf(
      ...PROBES.map((probe) => hasNoHost(`c.${probe}`)),
      absentOr("c.lifecycle", allOf(...HOOKS.map((hook) => hasNoHost(`c.lifecycle.${hook}`)))),
    ),
  },
};

const PROFILES = ["RuntimeDefault", "Localhost"];

function confinedBy(code: string, name: string, key: "appArmorProfile" | "seccompProfile"): Control {
  return {
    code,
    message: `A container must be confined by ${name}.`,
    check({ owners }, report) {
      for (const { field, context } of owners) {
        const profile = context[key];
        if (!profile || PROFILES.includes(profile.type)) continue;
        report(`${field}.securityContext.${key}.type`, profile.type, 'Write "type: RuntimeDefault".');
      }
    },
    holds: inEveryContext((context) =>
      absentOr(`${context}.${key}`, `${context}.${key}.?type.orValue("") in ${literal(PROFILES)}`),
    ),
  };
}

const APPARMOR_ANNOTATION = "container.apparmor.security.beta.kubernetes.io/";
const appArmorFields = confinedBy("apparmor", "AppArmor", "appArmorProfile");
const annotated = "object.metadata.annotations[k]";

const appArmor: Control = {
  ...appArmorFields,
  check(parts, report) {
    appArmorFields.check(parts, report);
    const annotations = parts.metadata?.annotations ?? {};
    for (const key of Object.keys(annotations)) {
      const value = annotations[key];
      if (!key.startsWith(APPARMOR_ANNOTATION) || /^(runtime\/default$|localhost\/|$)/.test(value ?? "")) continue;
      report(`metadata.annotations[${key}]`, value, "Remove this annotation.");
    }
  },
  holds: {
    ...appArmorFields.holds,
    pod: allOf(
      appArmorFields.holds.pod,
      every(
        "object.metadata.annotations",
        "k",
        `!k.startsWith("${APPARMOR_ANNOTATION}") || ${annotated} in ["", "runtime/default"] || ${annotated}.startsWith("localhost/")`,
      ),
    ),
  },
};

/** Each with the minor version that first allowed it. */
const SELINUX_TYPES = { container_t: 0, container_init_t: 0, container_kvm_t: 0, container_engine_t: 31 };

const allowedAt = (minor: number, since: Record<string, number>) =>
  Object.entries(since).flatMap(([name, first]) => (first <= minor ? name : []));

const seLinux = (types: readonly string[]): Control => ({
  code: "selinux",
  message: "A container may not choose its SELinux user or role, or a type that is not for containers.",
  check({ owners }, report) {
    for (const { field, context } of owners) {
      if (!context.seLinuxOptions) continue;
      const { type, user, role } = context.seLinuxOptions;
      const at = `${field}.securityContext.seLinuxOptions`;
      if (type && !types.includes(type)) report(`${at}.type`, type, `Use one of ${types.join(", ")}.`);
      if (user) report(`${at}.user`, user, REMOVE);
      if (role) report(`${at}.role`, role, REMOVE);
    }
  },
  holds: inEveryContext((context) => {
    const options = `${context}.seLinuxOptions`;
    const hasType = absentOr(`${options}.type`, `${options}.type in ${literal(types)}`);
    return absentOr(options, allOf(hasType, `!${present(`${options}.user`)}`, `!${present(`${options}.role`)}`));
  }),
});

export const procMount: Control = {
  code: "proc-mount",
  message: "A container may not unmask /proc.",
  sparesUserNamespaces: true,
  check({ containers }, report) {
    for (const { field, context } of containers) {
      if ((context.procMount ?? "Default") !== "Default")
        report(`${field}.securityContext.procMount`, context.procMount, REMOVE);
    }
  },
  holds: { container: `${valueAt(`${CONTAINER_CONTEXT}.procMount`, '"Default"')} == "Default"` },
};

export const seccomp = confinedBy("seccomp", "seccomp", "seccompProfile");

const POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP = "container.seccomp.security.alpha.kubernetes.io/";

/** Until 1.19 a profile was chosen by an annotation. */
const seccompByAnnotation: Control = {
  ...seccomp,
  check({ metadata, containers }, report) {
    for (const key of [POD_SECCOMP, ...containers.map(({ container }) => CONTAINER_SECCOMP + container.name)]) {
      const value = metadata?.annotations?.[key];
      if (value === undefined || /^((runtime|docker)\/default$|localhost\/)/.test(value)) continue;
      report(`metadata.annotations[${key}]`, value, "Remove this annotation.");
    }
  },
  holds: {
    pod: every("object.metadata.annotations", "k", `k != "${POD_SECCOMP}" && !k.startsWith("${CONTAINER_SECCOMP}")`),
  },
};

const SAFE_SYSCTLS = {
  "kernel.shm_rmid_forced": 0,
  "net.ipv4.ip_local_port_range": 0,
  "net.ipv4.ip_local_reserved_ports": 27,
  "net.ipv4.ip_unprivileged_port_start": 0,
  "net.ipv4.ping_group_range": 0,
  "net.ipv4.tcp_fin_timeout": 29,
  "net.ipv4.tcp_keepalive_intvl": 29,
  "net.ipv4.tcp_keepalive_probes": 29,
  "net.ipv4.tcp_keepalive_time": 29,
  "net.ipv4.tcp_rmem": 32,
  "net.ipv4.tcp_syncookies": 0,
  "net.ipv4.tcp_wmem": 32,
};

const sysctls = (safe: readonly string[]): Control => ({
  code: "sysctls",
  message: "This sysctl can affect other Pods on the node.",
  check({ pod }, report) {
    pod.context.sysctls?.forEach(({ name }, index) => {
      if (!safe.includes(name)) report(`spec.securityContext.sysctls[${index}].name`, name, "Remove it.");
    });
  },
  holds: { pod: every(`${POD_CONTEXT}.sysctls`, "x", `x.?name.orValue("") in ${literal(safe)}`) },
});

/** The controls of Kubernetes 1.`minor`. */
export const baselineAt = (minor: number): Control[] => [
  hostProcess,
  hostNamespaces,
  privileged,
  capabilities,
  hostPathVolumes,
  hostPorts,
  ...(minor >= 34 ? [hostProbes] : []),
  appArmor,
  seLinux(allowedAt(minor, SELINUX_TYPES)),
  procMount,
  minor >= 19 ? seccomp : seccompByAnnotation,
  sysctls(allowedAt(minor, SAFE_SYSCTLS)),
];
