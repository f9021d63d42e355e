import { readFileSync } from "node:fs";
import type { V1Deployment } from "@kubernetes/client-node";
import { parseAllDocuments } from "yaml";

const manifest = readFileSync(new URL("../../../overlays/base/webhook.yaml", import.meta.url), "utf8");
const objects = parseAllDocuments(manifest).map((document) => document.toJS() as V1Deployment);
const container = objects.find(({ kind }) => kind === "Deployment")?.spec?.template.spec?.containers[0];

/** What overlays/base gives a replica, so that the benchmarks measure what is shipped. */
export const SHIPPED = {
  env: Object.fromEntries((container?.env ?? []).map(({ name, value = "" }) => [name, value])),
  memoryLimitMib: Number.parseInt(container?.resources?.limits?.["memory"] ?? ""),
};
