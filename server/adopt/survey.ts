import { CARRIERS } from "../admission/resources.ts";
import { storedPages } from "../audit/stored.ts";
import type { Config } from "../config/schema.ts";
import { hostsOf } from "../hostnames/carriers.ts";
import type { Use } from "../hostnames/use-index.ts";
import type { KubeClient } from "../kube/client.ts";
import { listOf } from "../support/json.ts";

/** A hostname that an object serves. */
export interface Served extends Use {
  /** As it was written. */
  hostname: string;
  kind: string;
  objectName: string;
}

export async function surveyHosts(client: KubeClient, config: Config): Promise<Served[]> {
  const annotations = listOf(config.rules["hostname-ownership"]?.["annotations"]).map(String);
  const served: Served[] = [];
  for (const carrier of CARRIERS) {
    for await (const page of storedPages(client, carrier)) {
      for (const object of page) {
        const { namespace = "", name: objectName = "" } = object.metadata ?? {};
        for (const { name, wildcard, hostname } of hostsOf(object, annotations)) {
          served.push({ name, wildcard, hostname, namespace, kind: carrier.kind, objectName });
        }
      }
    }
  }
  return served;
}
