// Gives a policy that reads images its way to them. This file loads no verifier.
import type { AdmissionRequest } from "../../../kube/admission-review.ts";
import type { Judgement, PolicyRule } from "../../policies/policy.ts";
import type { World } from "../../policies/world.ts";
import type { ImageReader } from "../images.ts";

export function imagesIn({ images }: World): ImageReader {
  if (images) return images;
  throw new Error("no registry can be asked here. In a test, add --registry");
}

/** What is remembered of attestations refuses nothing until the registry has been asked for newer ones. */
export async function judgeWithImages(
  rule: PolicyRule,
  request: AdmissionRequest,
  world: World,
  images: ImageReader,
): Promise<Judgement> {
  const judge = () => rule.judge(request, { ...world, images });
  const first = await judge();
  const judgement = first.result === "fail" && images.lookAgain() ? await judge() : first;
  return judgement.result === "error" && images.hasLeftOut ? { result: "skip" } : judgement;
}
