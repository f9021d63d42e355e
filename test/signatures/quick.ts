// Signatures in cosign's older format, for tests of something else. cosign itself takes a second to unlock a key.
import { sign } from "node:crypto";
import { dsse } from "@sigstore/core";
import { newKeys, pemOf } from "./der.ts";
import type { Pushed, Registry } from "./registry.ts";

const IN_TOTO = "application/vnd.in-toto+json";

export function newSigner(registry: Registry) {
  const { publicKey, privateKey } = newKeys();
  const signatureOf = (bytes: Buffer) => sign("sha256", bytes, privateKey).toString("base64");

  async function attach({ name, digest }: Pushed, suffix: string, mediaType: string, blob: string, signature = "") {
    const tag = `${digest.replace(":", "-")}.${suffix}`;
    const { layers } = await registry.manifest(name, tag).catch(() => ({ layers: [] }));
    const annotations = { "dev.cosignproject.cosign/signature": signature };
    const manifest = {
      schemaVersion: 2,
      mediaType: "application/vnd.oci.image.manifest.v1+json",
      config: { mediaType: "application/vnd.oci.image.config.v1+json", ...(await registry.putBlob(name, "{}")) },
      layers: [...layers, { mediaType, annotations, ...(await registry.putBlob(name, blob)) }],
    };
    await registry.putManifest(name, tag, manifest);
  }

  return {
    pem: pemOf(publicKey),
    async sign(image: Pushed, optional?: object): Promise<Pushed> {
      const critical = { image: { "docker-manifest-digest": image.digest }, type: "cosign container image signature" };
      const payload = JSON.stringify({ critical, optional });
      await attach(
        image,
        "sig",
        "application/vnd.dev.cosign.simplesigning.v1+json",
        payload,
        signatureOf(Buffer.from(payload)),
      );
      return image;
    },
    async attest(image: Pushed, predicateType: string, predicate: object): Promise<Pushed> {
      const subject = [{ name: image.name, digest: { sha256: image.digest.replace("sha256:", "") } }];
      const payload = Buffer.from(
        JSON.stringify({ _type: "https://in-toto.io/Statement/v0.1", predicateType, subject, predicate }),
      );
      const signatures = [{ sig: signatureOf(dsse.preAuthEncoding(IN_TOTO, payload)) }];
      const envelope = JSON.stringify({ payloadType: IN_TOTO, payload: payload.toString("base64"), signatures });
      await attach(image, "att", "application/vnd.dsse.envelope.v1+json", envelope);
      return image;
    },
  };
}

export type Signer = ReturnType<typeof newSigner>;

export const podWith = (...images: string[]) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "web", namespace: "shop", labels: { app: "web" } },
  spec: { containers: images.map((image, index) => ({ name: `app-${index}`, image })) },
});

export function deploymentWith(...images: string[]) {
  const { metadata, spec } = podWith(...images);
  const template = { metadata: { labels: metadata.labels }, spec };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata,
    spec: { selector: { matchLabels: metadata.labels }, template },
  };
}
