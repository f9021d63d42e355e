// Answers questions about images from memory where it can, and otherwise from their registries.
import { MIB } from "../../support/bytes.ts";
import { SECOND } from "../../support/time.ts";
import type { Attestor, Verdict } from "./attestor.ts";
import { Rejected, Unreachable } from "./errors.ts";
import type { Access, Caller, ImageData, ImageReader, ImageSource } from "./images.ts";
import { Recent } from "./recent.ts";
import type { Memory } from "./record/memory.ts";
import { apiHostOf, checkedReference, referenceOf, type Reference } from "./reference.ts";
import { Registries, type RegistriesOptions } from "./registries.ts";
import { readImageData } from "./registry/image-data.ts";
import { sha256 } from "./registry/repository.ts";
import { parseRoot, trustOf, type Root } from "./sigstore/trust.ts";
import { verifyImage } from "./sigstore/verify.ts";

/**
 * How long a refusal is remembered, so that a ReplicaSet's retries do not flood the registry. A new signature waits as
 * long.
 */
export const BRIEFLY = 10 * SECOND;

/** How long a tag with a known digest waits for its registry. It leaves time to verify that digest. */
const TAG_PATIENCE = 2 * SECOND;

/**
 * The shorter wait once the registry has already been silent that long, so that a write does not wait again for each
 * rule.
 */
const PATIENCE_IN_SILENCE = 250;

/** Far more than any Pod has, and few enough that one write cannot keep a replica busy. */
const MOST_IMAGES = 100;

export class Verifier implements ImageSource {
  readonly #registries: Registries;
  readonly #memory: Memory;
  readonly #rootJson: string | undefined;
  readonly #rootHash: string;
  readonly #hashes = new WeakMap<Attestor, string>();
  /** When each question was last sent, and why it found nothing if it did not. */
  readonly #tries = new Recent<{ at: number; cause?: string }>(5000);
  readonly #data = new Recent<ImageData>(8 * MIB);
  #root?: Root;

  constructor(options: RegistriesOptions, memory: Memory) {
    this.#registries = new Registries(options);
    this.#memory = memory;
    this.#rootJson = options.config.signatures.trustedRoot;
    this.#rootHash = sha256(this.#rootJson ?? "");
  }

  close(): Promise<void> {
    return this.#registries.transport.close();
  }

  isVerified(image: string, attestor: Attestor): boolean {
    const { repository, digest } = referenceOf(image);
    const entry = attestor.keySecret
      ? undefined
      : this.#memory.get(`${this.#hashOf(attestor)} ${repository}@${digest}`);
    return entry !== undefined && Boolean(entry.statements) && !this.#memory.isDue(entry);
  }

  readerFor(caller: Caller): ImageReader {
    // A tag that is resolved once for a call cannot move between two of its questions.
    const digests = new Map<string, Promise<string>>();
    const look = { afresh: false, usedMemory: false };
    const digestOf = async (image: string, access: Access) => {
      if (!digests.has(image) && digests.size >= MOST_IMAGES)
        throw new Rejected(`the write has over ${MOST_IMAGES} images`);
      if (!digests.has(image)) digests.set(image, this.#resolve(checkedReference(image), access, caller));
      return digests.get(image) as Promise<string>;
    };
    const pinned = async (image: string, access: Access) => ({
      ...referenceOf(image),
      digest: await digestOf(image, access),
    });
    return {
      digestOf: (image, access) => digestOf(image, access).catch(naming(image)),
      dataOf: (image, access) =>
        pinned(image, access)
          .then((reference) => this.#dataOf(reference, access, caller))
          .catch(naming(image)),
      verify: (image, attestor, access, type) =>
        Promise.all([pinned(image, access), this.#withKey(attestor, caller)])
          .then(([reference, own]) => this.#verify({ reference, attestor: own, access, type, caller }, look))
          .catch((error: unknown) => (error instanceof Rejected ? { cause: error.message } : naming(image)(error))),
      lookAgain: () => look.usedMemory && !look.afresh && (look.afresh = true),
    };
  }

  async #withKey(attestor: Attestor, caller: Caller): Promise<Attestor> {
    const { keySecret, ...rest } = attestor;
    return keySecret ? { ...rest, key: await this.#registries.secrets.keyIn(keySecret, caller) } : attestor;
  }

  /** The registry is asked each time, since a tag that has just been pushed must give its new image. */
  async #resolve(reference: Reference, access: Access, caller: Caller): Promise<string> {
    const { repository, tag = "latest", digest } = reference;
    if (digest) return digest;
    const tenant = caller.isTenant ? caller.namespace : undefined;
    const key = `${tenant ?? ""} ${repository}:${tag}`;
    const last = this.#memory.get(key);
    const way = this.#registries.wayTo(reference, access, caller);
    const isSilent = this.#registries.transport.silenceOf(apiHostOf(reference)) > TAG_PATIENCE - PATIENCE_IN_SILENCE;
    try {
      return await way.ask(
        key,
        async (from) => {
          const found = await from.digestOf(tag);
          this.#memory.learn({ key, digest: found, tenant });
          return found;
        },
        last && (isSilent ? PATIENCE_IN_SILENCE : TAG_PATIENCE),
      );
    } catch (error) {
      if (!last || !(error instanceof Unreachable)) throw error;
      caller.warn(
        `${reference.host} does not answer, so ${repository}:${tag} is taken to be the digest that it last had`,
      );
      return last.digest;
    }
  }

  async #verify({ reference, attestor, access, type, caller }: Question, look: Look): Promise<Verdict> {
    const { repository, digest } = reference;
    const tenant = caller.isTenant ? caller.namespace : undefined;
    const key = [this.#hashOf(attestor), `${repository}@${digest}`, type, tenant && `for ${tenant}`]
      .filter(Boolean)
      .join(" ");
    const known = access.afresh ? undefined : this.#memory.get(key);
    const now = this.#memory.now();
    if (known?.statements && !this.#memory.isDue(known) && (!type || now - known.at < BRIEFLY))
      return { statements: known.statements };

    const way = this.#registries.wayTo(
      attestor.repository ? checkedReference(attestor.repository) : reference,
      access,
      caller,
    );
    const tryKey = `${way.key} ${key}`;
    const last = this.#tries.get(tryKey);
    const wasJustTried = last !== undefined && now - last.at < BRIEFLY;
    const ask = () => {
      this.#tries.set(tryKey, { at: now });
      return way.ask(key, async (from): Promise<Verdict> => {
        const trust = trustOf(attestor, () => (this.#root ??= parseRoot(this.#rootJson)));
        const verdict = await verifyImage(from, digest, trust, type);
        const { cause, statements = null } = verdict;
        if (statements || known) this.#memory.learn({ key, digest, statements, tenant });
        this.#tries.set(tryKey, { at: this.#memory.now(), cause });
        return verdict;
      });
    };

    if (known?.statements) {
      const remembered = { statements: known.statements };
      if (type && look.afresh && !wasJustTried) return ask().catch(() => remembered);
      if (this.#memory.isDue(known) && !wasJustTried) ask().catch(() => {});
      look.usedMemory ||= type !== undefined;
      return remembered;
    }
    // Where another attestor is enough, the one that did not sign is not looked for again and again.
    if (!last?.cause || (!wasJustTried && (look.afresh || access.afresh || this.#memory.isDue(last)))) return ask();
    look.usedMemory ||= !wasJustTried;
    return { cause: last.cause };
  }

  /** What a digest names never changes. Only those with the same credentials share it. */
  async #dataOf(reference: Question["reference"], access: Access, caller: Caller): Promise<ImageData> {
    const way = this.#registries.wayTo(reference, access, caller);
    const key = `${way.key} ${reference.repository}@${reference.digest}`;
    const data = this.#data.get(key) ?? (await way.ask(key, (from) => readImageData(from, reference.digest)));
    if (!this.#data.get(key)) this.#data.set(key, data, JSON.stringify(data).length);
    return data;
  }

  #hashOf(attestor: Attestor): string {
    const hash = this.#hashes.get(attestor) ?? sha256(this.#rootHash + JSON.stringify(attestor)).slice(-32);
    this.#hashes.set(attestor, hash);
    return hash;
  }
}

/** Whether a call has had a remembered answer, and whether its next questions must go to the registry. */
interface Look {
  usedMemory: boolean;
  afresh: boolean;
}

interface Question {
  reference: Reference & { digest: string };
  attestor: Attestor;
  access: Access;
  type: string | undefined;
  caller: Caller;
}

/** Several writes may share one error, so each gets a new one. */
const naming = (image: string) => (error: unknown) => {
  if (error instanceof Unreachable) throw new Unreachable(`${image}: ${error.message}`);
  throw error instanceof Rejected ? new Rejected(`${image}: ${error.message}`) : error;
};
