// What the leader's jobs say of each policy, for its Ready condition.
import type { Remark } from "../../entries/entry.ts";
import type { Stored } from "../policies/cluster/stored.ts";

export class Board {
  onChange: (id: string) => void = () => {};
  readonly #said = new Map<string, { generation: number; obstacle?: Remark }>();

  /** This generation of the policy runs, unless there is an obstacle. */
  report({ id, object }: Pick<Stored, "id" | "object">, obstacle?: Remark): void {
    this.#said.set(id, { generation: object.metadata?.generation ?? 1, obstacle });
    this.onChange(id);
  }

  has(id: string): boolean {
    return this.#said.has(id);
  }

  get(id: string, generation: number): { obstacle?: Remark } | undefined {
    const said = this.#said.get(id);
    return said?.generation === generation ? said : undefined;
  }

  forget(id?: string): void {
    if (id === undefined) this.#said.clear();
    else this.#said.delete(id);
  }
}
