// A provisioner destroys a released volume's disk before it deletes the PersistentVolume, which is too late to refuse.
import { kinds, type k8s, type Violation } from "../../../../api.ts";
import { allOf, anyOf, valueAt } from "../../shared/cel.ts";
import { howToUnprotect, listProtected, type State } from "./label.ts";

/** Only `Retain`, which is the default, keeps the data of a volume that has lost its claim. */
const isWipedOnRelease = ({ spec }: k8s.V1PersistentVolume) =>
  (spec?.persistentVolumeReclaimPolicy ?? "Retain") !== "Retain";

const remedyFor = (volume: k8s.V1PersistentVolume) =>
  `Give the volume "persistentVolumeReclaimPolicy: Retain". ${howToUnprotect(volume)}`;

/** For the deletion of a claim or a namespace: the protected volumes that it would wipe. */
export async function checkRelease(state: State, releases: (volume: k8s.V1PersistentVolume) => boolean) {
  const volumes = await listProtected(state, kinds.PersistentVolume);
  return volumes
    .filter((volume) => isWipedOnRelease(volume) && releases(volume))
    .map((volume): Violation => ({
      code: "volume",
      field: "metadata.name",
      message: `This would destroy the data of the protected PersistentVolume ${volume.metadata?.name}.`,
      remedy: remedyFor(volume),
    }));
}

export function isBoundTo({ metadata, spec }: k8s.V1PersistentVolume, claim: k8s.V1PersistentVolumeClaim): boolean {
  if (!spec?.claimRef) return claim.spec?.volumeName === metadata?.name;
  return spec.claimRef.namespace === claim.metadata?.namespace && spec.claimRef.name === claim.metadata?.name;
}

/** A volume is also wiped if it is released when its policy changes, or if its claimRef comes to name no claim. */
export function checkVolumeUpdate(volume: k8s.V1PersistentVolume, stored: k8s.V1PersistentVolume): Violation[] {
  if (!isWipedOnRelease(volume)) return [];
  const [claim, oldClaim] = [volume.spec?.claimRef, stored.spec?.claimRef];
  const isReleased = ["Released", "Failed"].includes(stored.status?.phase ?? "");
  const losesRetain = isReleased && !isWipedOnRelease(stored);
  const losesClaim =
    claim?.uid &&
    oldClaim?.uid &&
    (claim.uid !== oldClaim.uid || claim.name !== oldClaim.name || claim.namespace !== oldClaim.namespace);
  if (!losesRetain && !losesClaim) return [];
  const field = losesRetain ? "spec.persistentVolumeReclaimPolicy" : "spec.claimRef";
  const message = "This update would destroy the data of a protected volume.";
  return [{ code: "volume", field, message, remedy: remedyFor(volume) }];
}

const POLICY = "spec.persistentVolumeReclaimPolicy";
const isUnchanged = (field: string) => `${valueAt(`object.${field}`, '""')} == ${valueAt(`oldObject.${field}`, '""')}`;

/** CEL: true only if `checkVolumeUpdate` finds nothing. */
export const VOLUME_UPDATE_IS_PLAIN = anyOf(
  `${valueAt(`object.${POLICY}`, '"Retain"')} == "Retain"`,
  allOf(...[POLICY, "spec.claimRef.uid", "spec.claimRef.name", "spec.claimRef.namespace"].map(isUnchanged)),
);
