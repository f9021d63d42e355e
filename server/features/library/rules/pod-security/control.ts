import type { k8s, Pod } from "../../../../api.ts";
import { CONTAINER_LISTS } from "../../shared/containers.ts";

/** One row of the standard. */
export interface Control {
  code: string;
  message: string;
  /** Whether a Pod with `hostUsers: false` is let off, if the Config trusts user namespaces. */
  sparesUserNamespaces?: boolean;
  check: (parts: Parts, report: Report) => void;
  /** CEL that is true only if `check` reports nothing: about the Pod, each container `c` and each volume `v`. */
  holds: { pod?: string; container?: string; volume?: string };
}

export type Report = (field: string, value: unknown, remedy: string) => void;

type SecurityContext = k8s.V1SecurityContext & k8s.V1PodSecurityContext;

/** A Pod or a container, and the path to it. */
interface Owner {
  field: string;
  context: SecurityContext;
}

/** A Pod, taken apart once for all the controls. */
export interface Parts extends Pod {
  pod: Owner;
  containers: ContainerPart[];
  /** The Pod and its containers. */
  owners: Owner[];
}

const NO_CONTEXT: SecurityContext = {};

/** It works out its path only when asked, since a Pod may have a hundred thousand containers. */
class ContainerPart implements Owner {
  readonly container: k8s.V1Container;
  readonly #list: string;
  readonly #index: number;

  constructor(container: k8s.V1Container, list: string, index: number) {
    this.container = container;
    this.#list = list;
    this.#index = index;
  }

  get field(): string {
    return `spec.${this.#list}[${this.#index}]`;
  }

  get context(): SecurityContext {
    return this.container.securityContext ?? NO_CONTEXT;
  }
}

export function partsOf({ metadata, spec }: Pod): Parts {
  const pod = { field: "spec", context: spec.securityContext ?? NO_CONTEXT };
  const containers = CONTAINER_LISTS.flatMap((list) =>
    (spec[list] ?? []).map((container, index) => new ContainerPart(container, list, index)),
  );
  return { metadata, spec, pod, containers, owners: [pod, ...containers] };
}

export const POD_CONTEXT = "object.spec.securityContext";
export const CONTAINER_CONTEXT = "c.securityContext";

/** The same condition on the Pod's security context and on each container's. */
export function inEveryContext(condition: (context: string) => string) {
  return { pod: condition(POD_CONTEXT), container: condition(CONTAINER_CONTEXT) };
}
