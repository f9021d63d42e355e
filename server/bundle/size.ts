import { gzipSync } from "node:zlib";
import { KIB, MIB } from "../support/bytes.ts";
import { UsageError } from "../support/errors.ts";
import type { Compiled } from "./compile.ts";

/** The API server's limit on the values of one ConfigMap, and of one Secret. */
const CONFIG_MAP_LIMIT = MIB;

/** What the installers add to the Config, with room to spare. */
const MARGIN = KIB;

/** Its limit on one object's annotations, in one of which client-side apply keeps a copy of the object. */
const ANNOTATIONS_LIMIT = 256 * KIB;

/** Helm stores a release compressed, in one Secret: the values, the new ConfigMap and that of the outgoing pods. */
const COPIES_IN_RELEASE = 3;
const CHART_SIZE = 64 * KIB;

const LARGEST_SHOWN = 5;

export const inKib = (bytes: number) => `${Math.ceil(bytes / KIB)} KiB`;

/** The bytes that these take in a ConfigMap. It throws a UsageError if they do not fit. */
export function checkedSize(config: string, compiled: Compiled | undefined): number {
  const size = Buffer.byteLength(config) + Buffer.byteLength(compiled?.code ?? "");
  if (size + MARGIN <= CONFIG_MAP_LIMIT) return size;
  const parts: [string, number][] = [["the Config", Buffer.byteLength(config)], ...(compiled?.sizes ?? [])];
  const largest = parts.toSorted(([, a], [, b]) => b - a).slice(0, LARGEST_SHOWN);
  throw new UsageError(
    [
      `the bundle takes ${inKib(size + MARGIN)}, and a ConfigMap holds ${inKib(CONFIG_MAP_LIMIT)}. Its largest parts are:`,
      ...largest.map(([name, bytes]) => `  ${name}: ${inKib(bytes)}`),
      "Import less, or build an image that holds the modules.",
    ].join("\n"),
  );
}

/** What may keep an installer from storing a ConfigMap of these files, though it is within the limit. */
export function sizeWarnings(installer: "helm" | "kustomize", files: Record<string, string>): string[] {
  // Go's JSON spends six bytes on each of these characters.
  const json = Buffer.from(JSON.stringify(files).replace(/[<>&]/g, "\\u0026"));
  if (installer === "kustomize" && json.length + MARGIN > ANNOTATIONS_LIMIT) {
    return ["the ConfigMap is too large for a client-side apply. Use kubectl apply --server-side."];
  }
  if (
    installer === "helm" &&
    COPIES_IN_RELEASE * gzipSync(json).toString("base64").length + CHART_SIZE > CONFIG_MAP_LIMIT
  ) {
    return ["Helm may not fit this release into its Secret at an upgrade. Import less, or install with kustomize."];
  }
  return [];
}
