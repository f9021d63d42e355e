import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { AUDIT_PATH } from "../../audit/protocol.ts";
import { ENTRIES_PATH, type Advertisement, type Entry, type Phase, type WebhookSettings } from "../../entries/entry.ts";
import { formatEvidence, nonceOf } from "../../entries/evidence.ts";
import { ENVELOPE, type AdmissionRequest } from "../../kube/admission-review.ts";
import { resource } from "../../kube/object.ts";
import type { Replica } from "../../probe/replicas.ts";
import type { KeyPair } from "../certificates/issue.ts";

export const SYSTEM_NAMESPACES = ["gatehouse-system", "kube-system"];

/** A server that speaks the replicas' protocol, and advertises or fails whatever a test tells it to. */
export interface ScriptedReplica extends Replica {
  entries: Entry[];
  ruleSet: string;
  degraded?: Advertisement["degraded"];
  /** Paths that answer without evidence. */
  broken: string[];
  silent: boolean;
}

export async function startScriptedReplica(
  name: string,
  leaf: KeyPair,
  entries: Entry[],
  host = "127.0.0.1",
): Promise<ScriptedReplica> {
  const server = createServer({ cert: leaf.certificate.toString(), key: leaf.key }, (request, response) => {
    const path = request.url?.split("?")[0] ?? "";
    if (replica.silent) return void request.socket.destroy();
    const { ruleSet, degraded } = replica;
    const advertisement = { replica: name, ruleSet, entries: replica.entries, degraded };
    if (path === ENTRIES_PATH) return void response.end(JSON.stringify(advertisement));
    if (path === AUDIT_PATH) return void response.end(JSON.stringify({ ruleSet, kinds: [], judgements: [] }));
    json(request).then(
      (review) => response.end(JSON.stringify(answer(path, (review as { request: AdmissionRequest }).request))),
      () => response.destroy(),
    );
  });

  function answer(path: string, request: AdmissionRequest) {
    const evidence = formatEvidence({ replica: name, ruleSet: replica.ruleSet, path, nonce: nonceOf(request) ?? "" });
    const warnings = replica.broken.includes(path) ? [] : [evidence];
    return { ...ENVELOPE, response: { uid: request.uid, allowed: true, warnings } };
  }

  await once(server.listen(0, host), "listening");
  onTestFinished(() => void server.close());
  const address = { name, host, port: (server.address() as AddressInfo).port };
  const script = { entries, ruleSet: "scripted", broken: [], silent: false };
  const replica: ScriptedReplica = { ...address, ...script, ready: true, terminating: false };
  return replica;
}

/** An entry for a kind that no cluster serves, so that registering it intercepts nothing. */
export function entryFor(plural: string, settings: Partial<WebhookSettings> = {}, phase: Phase = "validate"): Entry {
  const exempt = { key: "kubernetes.io/metadata.name", operator: "NotIn" as const, values: SYSTEM_NAMESPACES };
  return {
    name: `${plural}.example.test`,
    phase,
    rules: [plural],
    path: `/${phase}/${plural}`,
    webhook: {
      rules: [
        { apiGroups: ["example.test"], apiVersions: ["v1"], resources: [plural], operations: ["CREATE"], scope: "*" },
      ],
      failurePolicy: "Fail",
      timeoutSeconds: 5,
      sideEffects: "None",
      matchPolicy: "Equivalent",
      admissionReviewVersions: ["v1"],
      namespaceSelector: { matchExpressions: [exempt] },
      ...settings,
    },
    probe: { resource: resource("example.test/v1", "Thing", { plural }), operation: "CREATE", object: {} },
  };
}

/** One rule's own entry. */
export function ownEntry(rule: string, plural: string, settings?: Partial<WebhookSettings>): Entry {
  const path = `/validate/rules/${rule}/${plural}`;
  return { ...entryFor(plural, settings), name: `${rule}.${plural}.example.test`, path, rules: [rule] };
}

/** An entry that the rules share. Its path changes with them, and its name only with the failure policy. */
export function sharedEntry(rules: string[], plural: string, settings?: Partial<WebhookSettings>): Entry {
  const name = `${settings?.failurePolicy === "Ignore" ? "open" : "shared"}.${plural}.example.test`;
  return { ...entryFor(plural, settings), name, path: `/shared/${rules.join("-")}/validate/${plural}`, rules };
}
