import { delegatorOf } from "./delegation.ts";
import { compact, isDeclined, readyCondition, type Domain } from "./domain.ts";
import { lineage } from "./names.ts";

/** What a replica keeps of a Domain. */
export interface DomainSummary {
  namespace: string;
  objectName: string;
  domainName: string;
  sharedWith: readonly string[];
  delegateTo: readonly string[];
  delegatedBy: string | undefined;
  generation: number;
  /** Its status says Ready. */
  granted: boolean;
  declined: boolean;
}

export function summarize(domain: Domain): DomainSummary {
  const { metadata, spec } = domain;
  return {
    namespace: metadata.namespace,
    objectName: metadata.name,
    domainName: spec.domainName,
    sharedWith: compact(spec.sharedWith),
    delegateTo: compact(spec.delegateTo),
    delegatedBy: delegatorOf(metadata),
    generation: metadata.generation ?? 1,
    granted: readyCondition(domain)?.status === "True",
    declined: isDeclined(domain),
  };
}

/** Domains by the name that they ask for, granted or not. */
export class DomainIndex<D extends { domainName: string } = DomainSummary> {
  readonly #byName = new Map<string, readonly D[]>();

  names(): MapIterator<string> {
    return this.#byName.keys();
  }

  named(domainName: string): readonly D[] {
    return this.#byName.get(domainName) ?? [];
  }

  /** The Domains at and above a name, longest first. */
  covering(name: string): D[] {
    return lineage(name).flatMap((at) => this.named(at));
  }

  add(domain: D): void {
    this.#byName.set(domain.domainName, this.named(domain.domainName).concat(domain));
  }

  remove(domain: D): void {
    const rest = this.named(domain.domainName).filter((other) => other !== domain);
    if (rest.length > 0) this.#byName.set(domain.domainName, rest);
    else this.#byName.delete(domain.domainName);
  }
}
