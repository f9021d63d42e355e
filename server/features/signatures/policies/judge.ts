// Gives a policy that reads images its way to them. This file loads no verifier.
import type { RuleContext } from "../../../rules/rule.ts";
import type { Policy, PolicyRule } from "../../policies/policy.ts";
import type { World } from "../../policies/world.ts";
import { Images, type ImageReader } from "../images.ts";

type Context = RuleContext<unknown, unknown>;

export const readerIn = (context: Context) => context.state.of(Images).source.readerFor(context);

/** `afterWait` holds each answer back until the tenant has its turn. */
export function tenantsReaderIn(context: Context, afterWait: <T>(answer: Promise<T>) => Promise<T>): ImageReader {
  const { namespace, request } = context;
  const caller = { namespace, request, warn: (text: string) => context.warn(text), isTenant: true };
  const reader = context.state.of(Images).source.readerFor(caller);
  return {
    digestOf: (...question) => afterWait(reader.digestOf(...question)),
    verify: (...question) => afterWait(reader.verify(...question)),
    dataOf: (...question) => afterWait(reader.dataOf(...question)),
    lookAgain: () => reader.lookAgain(),
  };
}

export function imagesIn(world: World): ImageReader {
  if (world.images) return world.images();
  throw new Error("no registry can be asked here. In a test, add --registry");
}

/** Gives each call one image reader. A refusal that rests on a remembered answer is checked with the registry first. */
export function withImages<T extends Policy>(policy: T): T {
  if (!policy.reads.uses.imageData) return policy;
  const reading = (rule: PolicyRule): PolicyRule => ({
    ...rule,
    async judge(request, outer) {
      let reader: ImageReader | undefined;
      const world = outer.images ? { ...outer, images: () => (reader ??= imagesIn(outer)) } : outer;
      const first = await rule.judge(request, world);
      const judgement = first.result === "fail" && reader?.lookAgain() ? await rule.judge(request, world) : first;
      return judgement.result === "error" && reader?.hasLeftOut ? { result: "skip" } : judgement;
    },
  });
  return { ...policy, rules: policy.rules.map(reading) };
}
