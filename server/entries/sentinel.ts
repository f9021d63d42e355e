// The sentinel is an entry with no rules, whose path has the digest of every other entry of its configuration. Evidence
// from it shows that an API server has them all, also those that no dry run can reach.
import { RULE_EXCEPTIONS } from "../engine/exception.ts";
import { apiVersionOf } from "../kube/object.ts";
import type { Entry, Phase } from "./entry.ts";
import { formatPath, parsePath, phaseOfTarget } from "./paths.ts";
import { CALL_SETTINGS } from "./webhook-settings.ts";

const SENTINEL = "sentinel";

/** The controller and the gate of every installation may dry-run this kind. */
const resource = RULE_EXCEPTIONS;

export const sentinelName = (phase: Phase) => `${SENTINEL}.${phase}.gatehouse.dev`;

export function sentinelEntry(phase: Phase, digest: string): Entry {
  const { group, versions, plural, kind } = resource;
  const where = { namespaces: ["gatehouse-probe"], names: ["gatehouse-probe"] };
  const spec = { rules: ["gatehouse-probe"], where, reason: "A probe" };
  return {
    name: sentinelName(phase),
    phase,
    path: formatPath({ target: `/${phase}/${SENTINEL}`, digest }),
    rules: [],
    webhook: {
      rules: [
        {
          apiGroups: [group],
          apiVersions: [...versions],
          resources: [plural],
          operations: ["CREATE"],
          scope: "Cluster",
        },
      ],
      failurePolicy: "Ignore",
      ...CALL_SETTINGS,
      namespaceSelector: { matchExpressions: [] },
      matchConditions: [{ name: "gatehouse.dev/is-dry-run", expression: "request.dryRun" }],
    },
    probe: {
      resource: { group, versions, plural, kind, namespaced: false },
      operation: "CREATE",
      object: { apiVersion: apiVersionOf(resource), kind, metadata: { name: "gatehouse-probe" }, spec },
    },
  };
}

/** The sentinel that has this path, if it is a sentinel's. */
export function sentinelAt(path: string): Entry | undefined {
  const { target = "", digest } = parsePath(path) ?? {};
  const phase = phaseOfTarget(target);
  return digest && target === `/${phase}/${SENTINEL}` ? sentinelEntry(phase, digest) : undefined;
}
