// The gate against a webhook server that shares no code with it.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { newAuthority, newLeaf } from "../../test/certificates.ts";
import { createForTest } from "../../test/create.ts";
import { program } from "../../test/programs/programs.ts";
import { scratchDir, testSignal } from "../../test/scratch.ts";
import { launch, newLog } from "../dev/child.ts";
import { startControlPlane } from "../dev/control-plane/control-plane.ts";
import { reservePort } from "../dev/ports.ts";
import { kinds } from "../kube/kinds.ts";
import { resource } from "../kube/object.ts";
import { waitForAdmission } from "./gate.ts";
import { failuresOf } from "./report.ts";
import { entry, expectDiagnosis, gridOf } from "./testing/stage.ts";

const OPA = program("opa");

const POLICY = `package system

default allowed := true

allowed := false if input.request.object.data.colour == "beige"

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {"uid": input.request.uid, "allowed": allowed},
}
`;

describe.skipIf(!OPA)("OPA as an admission server", () => {
  let cluster, ca, options;

  beforeAll(async () => {
    cluster = await startControlPlane();
    ca = await newAuthority();
    options = { client: cluster.client, webhookConfigs: ["opa"] };
  });
  afterAll(() => cluster?.stop());

  /** Registers it, and returns the function that starts it. */
  async function register({ trusted = ca, failurePolicy = "Fail" } = {}) {
    const [dir, port, { cert, key }] = [scratchDir(), await reservePort(testSignal()), await newLeaf(ca, "127.0.0.1")];
    const [certFile, keyFile, policyFile] = ["tls.crt", "tls.key", "policy.rego"].map((name) => join(dir, name));
    await Promise.all([writeFile(certFile, cert), writeFile(keyFile, key), writeFile(policyFile, POLICY)]);
    const webhook = entry({ url: `https://127.0.0.1:${port}/`, caBundle: btoa(trusted.cert) }, { failurePolicy });
    await createForTest(cluster.client, kinds.ValidatingWebhookConfiguration, {
      metadata: { name: "opa" },
      webhooks: [webhook],
    });

    return () => {
      const tls = [`--tls-cert-file=${certFile}`, `--tls-private-key-file=${keyFile}`];
      const args = ["run", "--server", "--skip-version-check", `--addr=127.0.0.1:${port}`, ...tls, policyFile];
      const opa = launch({ name: "opa", command: OPA, args, env: { PATH: process.env.PATH }, log: newLog(dir, "opa") });
      onTestFinished(() => opa.stop());
      return opa;
    };
  }

  function writeBeige() {
    const object = { metadata: { namespace: "default", generateName: "paint-" }, data: { colour: "beige" } };
    return cluster.client.create(resource("v1", "ConfigMap"), object);
  }

  test("healthy: it is proved, and enforces its policy at once", async () => {
    (await register())();
    expect(gridOf(await waitForAdmission(options))).toEqual([["proved", "proved"]]);
    await expect(writeBeige()).rejects.toThrow("denied the request");
  });

  test("late to start: the gate waits, says why, and passes once it serves", async () => {
    const start = await register();
    let refusals = 0;
    const onProgress = (report) => {
      if (failuresOf(report)[0]?.cause === "refused" && ++refusals === 2) start();
    };
    expect(gridOf(await waitForAdmission({ ...options, onProgress }))).toEqual([["proved", "proved"]]);
    expect(refusals).toBeGreaterThanOrEqual(2);
    await expect(writeBeige()).rejects.toThrow("denied the request");
  });

  test("with a wrong CA: unknown-ca", async () => {
    (await register({ trusted: await newAuthority() }))();
    expect(gridOf(await expectDiagnosis(options, "unknown-ca"))).toEqual([["unknown-ca", "unknown-ca"]]);
  });

  test("dead with failurePolicy: Ignore: writes go through, and the gate fails", async () => {
    const opa = (await register({ failurePolicy: "Ignore" }))();
    await waitForAdmission(options);
    await opa.stop();
    await expect(writeBeige()).resolves.toMatchObject({ data: { colour: "beige" } });
    await expectDiagnosis(options, "refused", "failed-open");
  });
});
