// What rules and policies may ask about images. This file loads no verifier, so that anything may import it.
import type { AdmissionRequest } from "../../kube/admission-review.ts";
import type { RuleContext } from "../../rules/rule.ts";
import type { Fields } from "../../support/json.ts";
import type { Attestor, SecretRef, Verdict } from "./attestor.ts";
import { NotAsked } from "./errors.ts";

/** How a rule reaches registries. */
export interface Access {
  /** The hosts that it spells out, which alone may have a private address. */
  hosts?: readonly string[];
  /** Secrets with the credentials of registries. */
  secrets?: readonly SecretRef[];
  /** Whether those hosts may speak plain HTTP. */
  allowHttp?: boolean;
  /** Nothing is taken from memory, so the rule falls with its registry. */
  afresh?: boolean;
}

export interface ImageData {
  /** Of the index, if there is one. */
  digest: string;
  index?: Fields;
  /** These two are of linux/amd64, as in Kyverno. */
  manifest: Fields;
  config: Fields;
}

/** The questions of one call of one rule. Each rejects with one of `errors.ts`, or with an Error if the rule is at fault. */
export interface ImageReader {
  digestOf(image: string, access: Access): Promise<string>;
  /** Its signature, or with a type its attestations. An image that is `Rejected` gets a cause. */
  verify(image: string, attestor: Attestor, access: Access, predicateType?: string): Promise<Verdict>;
  dataOf(image: string, access: Access): Promise<ImageData>;
  /**
   * Call it before a refusal. True if a remembered answer may be out of date, and later questions then go to the
   * registry.
   */
  lookAgain(): boolean;
  /** A question was left unasked, and the user has been told. */
  hasLeftOut?: boolean;
}

export interface Caller extends Pick<RuleContext<unknown, unknown>, "namespace" | "warn"> {
  /** For its Pod's pull secrets. */
  request?: AdmissionRequest;
  /** A tenant's policy names no host and no Secret, and shares no answer with another. */
  isTenant?: boolean;
}

export interface ImageSource {
  readerFor(caller: Caller): ImageReader;
  /** Whether a signature is known to be good, so that a rule need not wait for anything. */
  isVerified?(image: string, attestor: Attestor): boolean;
}

/** The feature's state. */
export class Images {
  source: ImageSource = answering(() => Promise.reject(new Error("no registry can be asked here")));

  static from(source: ImageSource): Images {
    return Object.assign(new Images(), { source });
  }
}

/** A source that meets every question in the same way. */
export function answering(answer: (image: string, caller: Caller) => Promise<never>): ImageSource {
  return {
    readerFor(caller) {
      const ask = (image: string) =>
        answer(image, caller).catch((error: unknown) => {
          reader.hasLeftOut ||= error instanceof NotAsked;
          throw error;
        });
      const reader: ImageReader = { digestOf: ask, verify: ask, dataOf: ask, lookAgain: () => false };
      return reader;
    },
  };
}

/** It is loaded by the first question. */
export function lazily(load: () => Promise<ImageSource>): ImageSource & { load(): Promise<ImageSource> } {
  let loading: Promise<ImageSource> | undefined;
  let source: ImageSource | undefined;
  const loaded = () => (loading ??= load().then((one) => (source = one)));
  return {
    load: loaded,
    isVerified: (image, attestor) => source?.isVerified?.(image, attestor) ?? false,
    readerFor(caller) {
      if (source) return source.readerFor(caller);
      let reader: ImageReader | undefined;
      const open = () => loaded().then((one) => (reader ??= one.readerFor(caller)));
      return {
        digestOf: async (...question) => (await open()).digestOf(...question),
        verify: async (...question) => (await open()).verify(...question),
        dataOf: async (...question) => (await open()).dataOf(...question),
        lookAgain: () => reader?.lookAgain() ?? false,
      };
    },
  };
}
