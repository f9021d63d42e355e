// Pod Security admission is the oracle.
import pMap from "p-map";
import { afterAll, beforeAll, expect, test } from "vitest";
import { generatePods, SECURITY_EDITS } from "../../../../../test/library/generate.ts";
import { HARDENED, pod } from "../../../../../test/library/objects.ts";
import { kinds } from "../../../../api.ts";
import { startControlPlane } from "../../../../dev/control-plane/control-plane.ts";
import { testRule } from "../../../../index.ts";
import { codesOfPodSecurity } from "../../testing/pod-security-admission.ts";
import { create, SEED } from "../../testing/writes.ts";
import { podSecurity } from "../pod-security.ts";
import { LATEST_MINOR } from "./versions.ts";

/** Each version at which the standards changed, and the one before it. */
const CHANGES = [8, 19, 22, 23, 25, 27, 29, 31, 32, 34].flatMap((minor) => [minor - 1, minor]);

/** LIBRARY_PODS=300 tries that many generated Pods too, at every version. */
const GENERATED = Number(process.env["LIBRARY_PODS"] ?? 0);
const MINORS = GENERATED > 0 ? Array.from({ length: LATEST_MINOR + 1 }, (_, minor) => minor) : [...new Set(CHANGES)];

const withContext = (fields) => pod({ securityContext: { ...HARDENED, ...fields } });
const annotated = (key, value) => pod({}, {}, { annotations: { [key]: value } });
const withSysctl = (name) => pod({}, { securityContext: { sysctls: [{ name: `net.ipv4.${name}`, value: "1" }] } });

const PODS = [
  pod(),
  pod({ securityContext: undefined }, { securityContext: undefined }),
  pod({ securityContext: undefined }, { securityContext: undefined, os: { name: "windows" } }),
  pod({ startupProbe: { tcpSocket: { host: "192.0.2.1", port: 80 } } }),
  withContext({ runAsUser: 0, seccompProfile: { type: "Unconfined" }, capabilities: { add: ["CHOWN"] } }),
  withContext({ seLinuxOptions: { type: "container_engine_t" } }),
  annotated("container.seccomp.security.alpha.kubernetes.io/app", "unconfined"),
  annotated("container.seccomp.security.alpha.kubernetes.io/absent", "unconfined"),
  pod({}, { securityContext: {} }, { annotations: { "seccomp.security.alpha.kubernetes.io/pod": "unconfined" } }),
  pod({}, { securityContext: {} }, { annotations: { "seccomp.security.alpha.kubernetes.io/pod": "docker/default" } }),
  ...["ip_local_reserved_ports", "tcp_keepalive_time", "tcp_rmem"].map(withSysctl),
];

let plane;
let serverMinor;
beforeAll(async () => {
  plane = await startControlPlane();
  serverMinor = Number.parseInt((await plane.client.call({ method: "GET", path: "/version" })).minor);
});
afterAll(() => plane?.stop());

test.for(["baseline", "restricted"])(
  "each version of %s finds what Pod Security admission does",
  { timeout: 120_000 + 2000 * GENERATED },
  async (level) => {
    const pods = [...PODS, ...generatePods(GENERATED, SEED, SECURITY_EDITS)];
    for (const minor of MINORS.filter((one) => one <= serverMinor)) {
      const [name, version] = [`${level}-${minor}`, `v1.${minor}`];
      const labels = {
        "pod-security.kubernetes.io/enforce": level,
        "pod-security.kubernetes.io/enforce-version": version,
      };
      await plane.client.create(kinds.Namespace, { metadata: { name, labels } });
      const compare = async (object, index) => {
        const { status, body } = await plane.client.send(create(name, object));
        if (status === 422 && index >= PODS.length) return;
        // It also fails if the rule's skipIf would hide a violation.
        const { violations } = await testRule(podSecurity, { object, options: { level, version } });
        const codes = new Set(violations.map(({ code }) => code));
        expect({ status, codes }, `${version} ${JSON.stringify(object)}\n${body.message}`).toEqual({
          status: codes.size > 0 ? 403 : 201,
          codes: new Set(codesOfPodSecurity(body.message ?? "")),
        });
      };
      await pMap(pods, compare, { concurrency: 4 });
    }
  },
);

test.for(["v1.35", "1.30", "v1.030", 1.3])("the version %j is refused", async (version) => {
  await expect(testRule(podSecurity, { object: pod(), options: { version } })).rejects.toThrow(/from v1.0 to v1.34/);
});
