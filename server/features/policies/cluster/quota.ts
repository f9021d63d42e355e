// How much policy a replica takes on.
import { KIB } from "../../../support/bytes.ts";
import { fieldError, type FieldError } from "../field-errors.ts";

const OF_CLUSTER = { holder: "The cluster", policies: 2000, kib: 16 * KIB };
const OF_NAMESPACE = { holder: "A namespace", policies: 100, kib: 256 };

/** It is compiled in one piece, on the thread that serves every namespace. */
const LARGEST_OF_TENANT_KIB = 32;

export const isTooLarge = (bytes: number, namespace = "") => namespace !== "" && bytes > LARGEST_OF_TENANT_KIB * KIB;

/** By id, why each of a namespace's policies, or of the cluster's, is past a limit. Earlier ones have room first. */
export function pastQuota(
  policies: readonly { id: string; bytes: number }[],
  namespace: string,
): Map<string, FieldError> {
  const { holder, policies: most, kib } = namespace ? OF_NAMESPACE : OF_CLUSTER;
  const past = new Map<string, FieldError>();
  let [count, total] = [0, 0];
  for (const { id, bytes } of policies) {
    if (isTooLarge(bytes, namespace)) {
      past.set(id, fieldError(["spec"], `A namespaced policy has at most ${LARGEST_OF_TENANT_KIB} KiB.`, "Split it."));
    } else if (count === most || total + bytes > kib * KIB) {
      const cause = `${holder} has room for ${most} policies, of ${kib} KiB together.`;
      past.set(id, fieldError(["spec"], cause, "Delete or merge some."));
    } else [count, total] = [count + 1, total + bytes];
  }
  return past;
}
