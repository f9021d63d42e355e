import { onTestFinished } from "vitest";
import type { KubeClient } from "../server/kube/client.ts";
import type { KubeObject, Resource } from "../server/kube/object.ts";

/** Creates an object that lasts as long as the test. */
export async function createForTest<T extends KubeObject>(client: KubeClient, kind: Resource<T>, object: T) {
  const { name = "", namespace } = object.metadata ?? {};
  onTestFinished(() => client.delete(kind, { name, namespace }));
  return client.create(kind, object);
}
