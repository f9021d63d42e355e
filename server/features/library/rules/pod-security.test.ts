import { describe, expect, test } from "vitest";
import { compliantContainer, HARDENED, pod, workload, type Fields } from "../../../../test/library/objects.ts";
import { testRule } from "../../../index.ts";
import { findings } from "../testing/findings.ts";
import { CONTROLS, podSecurity } from "./pod-security.ts";

const APP = "spec.containers[0]";
const CONTEXT = `${APP}.securityContext`;
const APPARMOR = "container.apparmor.security.beta.kubernetes.io/app";

const withContext = (fields: Fields, spec?: Fields) => pod({ securityContext: { ...HARDENED, ...fields } }, spec);
const withPodContext = (fields: Fields) =>
  pod({}, { securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" }, ...fields } });
const withVolume = (source: Fields) => pod({}, { volumes: [{ name: "data", ...source }] });

const AT_BOTH_LEVELS = [
  [`host-process ${CONTEXT}.windowsOptions.hostProcess`, withContext({ windowsOptions: { hostProcess: true } })],
  ["host-namespaces spec.hostPID", pod({}, { hostPID: true })],
  [`privileged ${CONTEXT}.privileged`, withContext({ privileged: true })],
  [`capabilities ${CONTEXT}.capabilities.add[0]`, withContext({ capabilities: { drop: ["ALL"], add: ["NET_RAW"] } })],
  ["host-path-volumes spec.volumes[0].hostPath", withVolume({ hostPath: { path: "/" } })],
  [`host-ports ${APP}.ports[0].hostPort`, pod({ ports: [{ containerPort: 80, hostPort: 80 }] })],
  [`host-probes ${APP}.startupProbe.tcpSocket.host`, pod({ startupProbe: { tcpSocket: { host: "a", port: 1 } } })],
  [`host-probes ${APP}.lifecycle.preStop.httpGet.host`, pod({ lifecycle: { preStop: { httpGet: { host: "a" } } } })],
  [`apparmor ${CONTEXT}.appArmorProfile.type`, withContext({ appArmorProfile: { type: "Unconfined" } })],
  [`apparmor metadata.annotations[${APPARMOR}]`, pod({}, {}, { annotations: { [APPARMOR]: "unconfined" } })],
  ["selinux spec.securityContext.seLinuxOptions.role", withPodContext({ seLinuxOptions: { role: "system_r" } })],
  [`proc-mount ${CONTEXT}.procMount`, withContext({ procMount: "Unmasked" }, { hostUsers: false })],
  ["seccomp spec.securityContext.seccompProfile.type", withPodContext({ seccompProfile: { type: "Unconfined" } })],
  ["sysctls spec.securityContext.sysctls[0].name", withPodContext({ sysctls: [{ name: "kernel.msgmax" }] })],
] as const;

const ONLY_RESTRICTED = [
  ["volume-types spec.volumes[0].nfs", withVolume({ nfs: { server: "a", path: "/" } })],
  [`privilege-escalation ${CONTEXT}.allowPrivilegeEscalation`, withContext({ allowPrivilegeEscalation: undefined })],
  [`run-as-non-root ${CONTEXT}.runAsNonRoot`, withContext({ runAsNonRoot: false })],
  [`run-as-non-root ${CONTEXT}.runAsNonRoot`, withPodContext({ runAsNonRoot: undefined })],
  ["run-as-user spec.securityContext.runAsUser", withPodContext({ runAsUser: 0 })],
  [`seccomp ${CONTEXT}.seccompProfile`, withPodContext({ seccompProfile: undefined })],
  [`capabilities ${CONTEXT}.capabilities.drop`, withContext({ capabilities: { drop: ["NET_RAW"] } })],
  [`capabilities ${CONTEXT}.capabilities.add[0]`, withContext({ capabilities: { drop: ["ALL"], add: ["CHOWN"] } })],
] as const;

const baseline = { options: { level: "baseline" } };
const restricted = { options: { level: "restricted" } };

test.for(AT_BOTH_LEVELS)("both levels find %s", async ([finding, object]) => {
  expect(await findings(podSecurity, object, baseline)).toEqual([finding]);
  expect(await findings(podSecurity, object, restricted)).toEqual([finding]);
});

test.for(ONLY_RESTRICTED)("only restricted finds %s", async ([finding, object]) => {
  expect(await findings(podSecurity, object, baseline)).toEqual([]);
  expect(await findings(podSecurity, object, restricted)).toEqual([finding]);
});

test("every control has a case above", () => {
  const tested = [...AT_BOTH_LEVELS, ...ONLY_RESTRICTED].map(([finding]) => finding.split(" ")[0]);
  expect(new Set(tested)).toEqual(new Set(CONTROLS.restricted.map(({ code }) => code)));
});

test("a violation says what to write", async () => {
  const { violations } = await testRule(podSecurity, { object: withContext({ capabilities: {} }), ...restricted });
  expect(violations).toMatchObject([{ remedy: 'Write "capabilities: {drop: [ALL]}".' }]);
});

test("a template on the node's network is refused for the ports that its Pods would take", async () => {
  const daemonSet = workload("DaemonSet", pod({ ports: [{ containerPort: 9100 }] }, { hostNetwork: true }));
  expect(await findings(podSecurity, daemonSet)).toEqual([
    "host-namespaces spec.template.spec.hostNetwork",
    "host-ports spec.template.spec.containers[0].ports[0].hostPort",
  ]);
});

test.for(["initContainers", "ephemeralContainers"])("%s are judged too", async (list) => {
  const object = pod({}, { [list]: [{ ...compliantContainer("other"), securityContext: { privileged: true } }] });
  expect(await findings(podSecurity, object)).toEqual([`privileged spec.${list}[0].securityContext.privileged`]);
});

test("a Windows Pod needs only runAsNonRoot to be restricted", async () => {
  const windows = pod({ securityContext: undefined }, { os: { name: "windows" }, securityContext: undefined });
  expect(await findings(podSecurity, windows, restricted)).toEqual([`run-as-non-root ${CONTEXT}.runAsNonRoot`]);
});

test("fields with no value in YAML read as absent", async () => {
  const object = pod({ securityContext: null, ports: null }, { volumes: null, securityContext: { sysctls: null } });
  expect(await findings(podSecurity, object)).toEqual([]);
});

describe("root with an unmasked /proc", () => {
  const asRoot = { runAsUser: 0, runAsNonRoot: false, procMount: "Unmasked" };

  test.for([
    ["baseline", true, false, []],
    ["restricted", true, false, ["proc-mount"]],
    ["restricted", false, false, ["run-as-non-root", "run-as-user", "proc-mount"]],
    ["restricted", true, true, ["run-as-non-root", "run-as-user", "proc-mount"]],
  ] as const)("at %s, userNamespaces %s, hostUsers %s", async ([level, userNamespaces, hostUsers, codes]) => {
    const object = withContext(asRoot, { hostUsers });
    const { violations } = await testRule(podSecurity, { object, options: { level, userNamespaces } });
    expect(violations.map(({ code }) => code)).toEqual(codes);
  });
});
