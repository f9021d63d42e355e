// Kyverno judges Gatehouse's installation, so its Pods must pass the policies that most teams have.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HELM } from "../../../../test/helm/helm.ts";
import { renderChart } from "../../../../test/helm/render.ts";
import { gatehouse } from "../../../../test/run.ts";
import { folderOf } from "../../../../test/scratch.ts";

const LIBRARY = process.env.KYVERNO_POLICIES;

const policiesIn = (folder) =>
  readdirSync(join(LIBRARY, folder), { recursive: true })
    .filter((path) => /(^|\/)([^/.]+)\/\2\.yaml$/.test(path) && !/(^|\/)\./.test(path))
    .map((path) => `--policies=${join(LIBRARY, folder, path)}`);

test.skipIf(!HELM || !LIBRARY)("the chart's Pods pass the library's pod-security and best-practices", async () => {
  // The library's example of a registry that is allowed.
  const objects = await renderChart({ image: { repository: "eu.foo.io/gatehouse" } });
  const pods = objects.flatMap(({ metadata: { name }, spec: { template } = {} }) =>
    template ? { apiVersion: "v1", kind: "Pod", metadata: { ...template.metadata, name }, spec: template.spec } : [],
  );
  const dir = folderOf({ "pods.yaml": pods.map((pod) => JSON.stringify(pod)).join("\n---\n") });
  const policies = ["pod-security", "best-practices"].flatMap(policiesIn);
  const { code, stdout } = await gatehouse("check", "-n", "unexempt", ...policies, dir);
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringMatching(/^Passed: 3 objects\.$/m) });
});
