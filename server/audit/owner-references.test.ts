import { expect, test } from "vitest";
import { OwnerFaults, ownersFirst } from "./owner-references.ts";

function object(kind, uid, faults, { owner, controller = true, namespace = "shop", replicas } = {}) {
  const ownerReferences = owner && [{ uid: owner, controller }];
  return { kind, metadata: { uid, namespace, ownerReferences }, spec: { replicas }, faults: [...faults] };
}
const deployment = (faults) => object("Deployment", "web", faults);
const replicaSet = (faults, replicas = 1) => object("ReplicaSet", "set", faults, { owner: "web", replicas });
const pod = (faults, options) => object("Pod", "pod", faults, { owner: "set", ...options });

test.each([
  ["a template's fault is its Deployment's", [pod("a"), replicaSet("a"), deployment("a")], ["web a"]],
  ["what only the Pod has is the Pod's", [pod("ab"), replicaSet("a"), deployment("a")], ["web a", "pod b"]],
  ["an earlier version that still runs is reported once", [pod("a"), replicaSet("a"), deployment("")], ["set a"]],
  ["one that runs nothing is not", [replicaSet("a", 0), deployment("")], []],
  ["a Job's fault is its CronJob's", [object("Job", "j", "a", { owner: "c" }), object("CronJob", "c", "a")], ["c a"]],
  ["an owner that is not audited hides nothing", [pod("a")], ["pod a"]],
  ["nor does one that is not the controller", [pod("a", { controller: false }), replicaSet("a")], ["set a", "pod a"]],
  ["nor one in another namespace", [pod("a", { namespace: "blog" }), replicaSet("a")], ["set a", "pod a"]],
  ["nor the object itself", [object("Job", "j", "a", { owner: "j" })], ["j a"]],
  [
    "other kinds answer for themselves",
    [object("Ingress", "i", "a", { owner: "web" }), deployment("a")],
    ["i a", "web a"],
  ],
])("%s", (_, objects, expected) => {
  const owners = new OwnerFaults();
  const reported = ownersFirst(objects).flatMap((one) =>
    owners.own(one, one.faults, String).map((fault) => `${one.metadata.uid} ${fault}`),
  );
  expect(reported).toEqual(expected);
});
