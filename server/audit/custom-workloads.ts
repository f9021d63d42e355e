// Pod rules reach the templates of the built-in workloads and the Config's. The others are known by what they own.
import { kinds } from "../kube/kinds.ts";
import { isKind, type RawObject, type Resource } from "../kube/object.ts";
import { TEMPLATE_PATHS } from "../rules/workloads.ts";
import { textOf } from "../support/json.ts";
import { controllerOf } from "./owner-references.ts";

/** Collects the owners of Pods and workloads whose own kind an audit does not read. */
export class CustomWorkloads {
  readonly #known: readonly Resource[];
  readonly #byUid = new Map<unknown, RawObject>();

  constructor(audited: readonly Resource[]) {
    this.#known = [...audited, ...(Object.values(kinds) as Resource[])];
  }

  get all(): RawObject[] {
    return [...this.#byUid.values()];
  }

  noteOwnerOf(object: RawObject): void {
    const reference = Object.hasOwn(TEMPLATE_PATHS, object.kind ?? "") && controllerOf(object);
    if (!reference) return;
    const owner = { apiVersion: textOf(reference["apiVersion"]), kind: textOf(reference["kind"]) };
    if (!this.#known.some((kind) => isKind(owner, kind))) this.#byUid.set(reference["uid"], owner);
  }
}
