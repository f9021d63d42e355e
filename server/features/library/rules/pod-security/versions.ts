// The standards as each version of Kubernetes has them.
import { z } from "../../../../api.ts";
import { baselineAt } from "./baseline.ts";
import type { Control } from "./control.ts";
import { restrictedAt } from "./restricted.ts";

export const LATEST_MINOR = 34;

export type Level = "baseline" | "restricted";

const minorOf = (version: string) =>
  version === "latest" ? LATEST_MINOR : Number(/^v1\.(0|[1-9]\d*)$/.exec(version)?.[1]);

const EXPECTED = `expected latest, or a version from v1.0 to v1.${LATEST_MINOR}`;

/** As in the label `pod-security.kubernetes.io/enforce-version`. */
export const standardVersion = z.string(EXPECTED).refine((version) => minorOf(version) <= LATEST_MINOR, EXPECTED);

const known = new Map<string, Record<Level, readonly Control[]>>();

export function controlsAt(level: Level, version = "latest"): readonly Control[] {
  const controls = known.get(version) ?? bothLevelsAt(minorOf(version));
  known.set(version, controls);
  return controls[level];
}

function bothLevelsAt(minor: number) {
  const [baseline, stricter] = [baselineAt(minor), restrictedAt(minor)];
  // A restricted control takes the place of the baseline one with its code.
  const kept = baseline.filter(({ code }) => !stricter.some((other) => other.code === code));
  return { baseline, restricted: [...kept, ...stricter] };
}
