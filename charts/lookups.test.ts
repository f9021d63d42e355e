import { expect, test } from "vitest";
import { rbacFor } from "../server/bundle/rbac.ts";
import { DEFAULT_INSTALLATION } from "../server/config/installation.ts";
import { renderChart, ROOT } from "../test/helm/render.ts";
import { rightsFor } from "../test/helm/rights.ts";

test("both installers grant a scoped lookup in its own namespace, and nowhere else", async () => {
  const rights = await rightsFor({ modules: [`${ROOT}test/modules/known-teams.ts`] });
  const read = { apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch"] };
  for (const objects of [await renderChart({ rights }), rbacFor(rights, DEFAULT_INSTALLATION)]) {
    const own = objects.filter(({ metadata }) => metadata.name === "gatehouse-rules-lookups");
    const inOrder = own.toSorted((a, b) =>
      (a.kind + a.metadata.namespace).localeCompare(b.kind + b.metadata.namespace),
    );
    expect(inOrder.map(({ kind, metadata, rules }) => [kind, metadata.namespace, rules])).toEqual([
      ["RoleBinding", "guests", undefined],
      ["RoleBinding", "platform", undefined],
      ["Role", "guests", [read]],
      ["Role", "platform", [{ ...read, resourceNames: ["teams"] }]],
    ]);
  }
});
