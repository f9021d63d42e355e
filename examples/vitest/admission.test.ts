import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

// The first write of the suite needs no retry and no sleep.
test("a Domain for a public suffix is refused", () => {
  const domain = { apiVersion: "gatehouse.dev/v1alpha1", kind: "Domain", metadata: { name: "co.uk" } };
  const { stderr } = spawnSync("kubectl", ["create", "--dry-run=server", "--filename=-"], {
    input: JSON.stringify(domain),
    encoding: "utf8",
  });
  expect(stderr).toContain("denied the request");
});
