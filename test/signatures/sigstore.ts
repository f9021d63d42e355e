// A Sigstore of the test's own, on loopback: the parts of Fulcio, Rekor and a timestamp authority that cosign calls.
import { createPublicKey, sign, type KeyObject } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { ASN1Obj, json } from "@sigstore/core";
import { serve } from "../serve.ts";
import * as der from "./der.ts";

const { extension, hash, integer, octets, oid, sequence, set, tagged } = der;

export const ISSUER = "https://issuer.example";
/** Of every entry in the log. */
const UUID = "0".repeat(64);
const MINUTE = 60_000;
const base64 = (bytes: Buffer | string) => Buffer.from(bytes).toString("base64");
const idOf = (key: KeyObject) => hash(der.spkiOf(key));

/** What cosign hands to Fulcio. Neither checks its signature. */
export function tokenFor(subject: string, claims: object = {}): string {
  const parts = [{ alg: "ES256" }, { iss: ISSUER, sub: subject, exp: 2 ** 32, ...claims }];
  return [...parts.map((part) => JSON.stringify(part)), "x".repeat(64)]
    .map((part) => Buffer.from(part).toString("base64url"))
    .join(".");
}

export async function startSigstore() {
  const root = der.newHolder("root");
  const fulcio = der.newHolder("fulcio", root);
  const tsaRoot = der.newHolder("tsa root");
  const tsa = der.newHolder("tsa", tsaRoot, der.purpose("1.3.6.1.5.5.7.3.8", true));
  const [rekor, ctlog] = [der.newKeys(), der.newKeys()];
  /** Minutes by which each service's clock is behind. */
  const lag = { fulcio: 0, witnesses: 0 };
  const now = (behind: number) => new Date(Date.now() - behind * MINUTE);

  function certify(publicKey: KeyObject, token: string): string[] {
    const { iss, sub } = JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
    const extensions = [
      ...der.purpose("1.3.6.1.5.5.7.3.3"),
      extension("2.5.29.17", sequence(tagged(sub.includes("://") ? 0x86 : 0x81, Buffer.from(sub))), true),
      extension("1.3.6.1.4.1.57264.1.1", Buffer.from(iss)),
      extension("1.3.6.1.4.1.57264.1.2", Buffer.from("push")),
      extension("1.3.6.1.4.1.57264.1.8", der.utf8(iss)),
    ];
    const validity = { from: now(lag.fulcio + 1), to: now(lag.fulcio - 10) };
    const draft = { name: sequence(), serial: der.newSerial(), publicKey, ...validity, extensions };
    const sct = extension("1.3.6.1.4.1.11129.2.4.2", octets(logCertificate(der.toBeSigned(draft, fulcio))));
    const leaf = der.issue({ ...draft, extensions: [...extensions, sct] }, fulcio);
    return [leaf, fulcio.certificate, root.certificate].map(String);
  }

  /** RFC 6962's list with one signed timestamp. */
  function logCertificate(body: Buffer): Buffer {
    const number = (value: number, bytes: number) => Buffer.from(value.toString(16).padStart(2 * bytes, "0"), "hex");
    const sized = (bytes: Buffer, size = 2) => Buffer.concat([number(bytes.length, size), bytes]);
    const time = number(now(lag.fulcio).getTime(), 8);
    const signed = [number(0, 2), time, number(1, 2), idOf(fulcio.certificate.publicKey), sized(body, 3), number(0, 2)];
    const signature = sign("sha256", Buffer.concat(signed), ctlog.privateKey);
    return sized(
      sized(Buffer.concat([number(0, 1), idOf(ctlog.publicKey), time, number(0x0403, 4), sized(signature)])),
    );
  }

  function promiseFor(body: string, time: number) {
    const entry = {
      body,
      integratedTime: Math.floor(time / 1000),
      logID: idOf(rekor.publicKey).toString("hex"),
      logIndex: 1,
    };
    return { ...entry, promise: base64(sign("sha256", Buffer.from(json.canonicalize(entry)), rekor.privateKey)) };
  }

  /** Each entry is the second leaf of a tree of its own. */
  function log(proposed: string) {
    let { kind, apiVersion, spec } = JSON.parse(proposed);
    const sha256 = (bytes: Buffer | string) => ({ algorithm: "sha256", value: hash(bytes).toString("hex") });
    const text = spec.proposedContent?.envelope ?? spec.content?.envelope;
    if (text) {
      const { payload, signatures } = JSON.parse(text);
      const payloadHash = sha256(Buffer.from(payload, "base64"));
      const signature = { signature: signatures[0].sig, verifier: spec.proposedContent?.verifiers[0] };
      const ofDsse = { envelopeHash: sha256(text), payloadHash, signatures: [signature] };
      spec = kind === "dsse" ? ofDsse : { content: { hash: sha256(text), payloadHash }, publicKey: spec.publicKey };
    }
    const body = json.canonicalize({ apiVersion, kind, spec });
    const [first, leaf] = [hash("first"), hash(Buffer.from([0]), body)];
    const top = hash(Buffer.from([1]), first, leaf);
    const note = `rekor.example - 1\n2\n${base64(top)}\n`;
    const noteSignature = Buffer.concat([
      idOf(rekor.publicKey).subarray(0, 4),
      sign("sha256", Buffer.from(note), rekor.privateKey),
    ]);
    const { promise, ...entry } = promiseFor(base64(body), now(lag.witnesses).getTime());
    const verification = {
      signedEntryTimestamp: promise,
      inclusionProof: {
        checkpoint: `${note}\n\u2014 rekor.example ${base64(noteSignature)}\n`,
        hashes: [first.toString("hex")],
        logIndex: 1,
        rootHash: top.toString("hex"),
        treeSize: 2,
      },
    };
    return { [UUID]: { ...entry, verification } };
  }

  function stamp(query: Buffer): Buffer {
    const [, imprint, ...rest] = ASN1Obj.parseBuffer(Buffer.from(query)).subs;
    const nonce = rest.filter(({ tag }) => tag.isInteger()).map((one) => one.toDER());
    const [TST_INFO, SHA256] = [oid("1.2.840.113549.1.9.16.1.4"), sequence(oid("2.16.840.1.101.3.4.2.1"))];
    const time = tagged(0x18, der.digits(now(lag.witnesses)));
    const info = sequence(integer(1), oid("1.2.3"), imprint!.toDER(), der.newSerial(), time, ...nonce);
    const attributes = [
      sequence(oid("1.2.840.113549.1.9.3"), set(TST_INFO)),
      sequence(oid("1.2.840.113549.1.9.4"), set(octets(hash(info)))),
    ];
    const signature = octets(sign("sha256", set(...attributes), tsa.privateKey));
    const signer = sequence(
      integer(1),
      sequence(tsaRoot.name, tsa.serial),
      SHA256,
      tagged(0xa0, ...attributes),
      der.ECDSA_SHA256,
      signature,
    );
    const content = sequence(TST_INFO, tagged(0xa0, octets(info)));
    const signed = sequence(integer(3), set(SHA256), content, tagged(0xa0, tsa.certificate.raw), set(signer));
    return sequence(sequence(integer(0)), sequence(oid("1.2.840.113549.1.7.2"), tagged(0xa0, signed)));
  }

  const server = await serve(async (request, response) => {
    const body = await buffer(request);
    const send = (status: number, type: string, answer: Buffer | string) =>
      void response.writeHead(status, { "content-type": `application/${type}`, etag: UUID }).end(answer);
    const token = request.headers.authorization ?? "";
    if (request.url === "/timestamp") return send(200, "timestamp-reply", stamp(body));
    if (request.url === "/api/v1/log/entries") return send(201, "json", JSON.stringify(log(String(body))));
    if (request.url === "/api/v2/signingCert") {
      const certificates = certify(createPublicKey(JSON.parse(String(body)).publicKeyRequest.publicKey.content), token);
      return send(200, "json", JSON.stringify({ signedCertificateEmbeddedSct: { chain: { certificates } } }));
    }
    if (request.url !== "/api/v1/signingCert") return send(404, "json", "{}");
    const key = createPublicKey(Buffer.from(JSON.parse(String(body)).publicKey.content, "base64"));
    return send(201, "pem-certificate-chain", certify(key, token).join(""));
  });

  const url = `http://${server.host}`;
  const validFor = { start: now(24 * 60).toISOString() };
  const logOf = (baseUrl: string, key: KeyObject) => ({
    baseUrl,
    hashAlgorithm: "SHA2_256",
    publicKey: { rawBytes: base64(der.spkiOf(key)), keyDetails: "PKIX_ECDSA_P256_SHA_256", validFor },
    logId: { keyId: base64(idOf(key)) },
  });
  const authorityOf = (...chain: der.Holder[]) => ({
    subject: { organization: "test", commonName: "test" },
    uri: url,
    certChain: { certificates: chain.map(({ certificate }) => ({ rawBytes: base64(certificate.raw) })) },
    validFor,
  });
  const service = (path = "") => [{ url: url + path, majorApiVersion: 1, validFor, operator: "test" }];
  return {
    url,
    lag,
    promiseFor,
    stop: server.stop,
    pems: {
      root: String(root.certificate),
      rekor: der.pemOf(rekor.publicKey),
      ctlog: der.pemOf(ctlog.publicKey),
      tsaChain: String(tsa.certificate) + String(tsaRoot.certificate),
    },
    trustedRoot: JSON.stringify({
      mediaType: "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
      tlogs: [logOf(url, rekor.publicKey)],
      ctlogs: [logOf(url, ctlog.publicKey)],
      certificateAuthorities: [authorityOf(fulcio, root)],
      timestampAuthorities: [authorityOf(tsa, tsaRoot)],
    }),
    signingConfig: ({ logged = false, stamped = false }) =>
      JSON.stringify({
        mediaType: "application/vnd.dev.sigstore.signingconfig.v0.2+json",
        caUrls: service(),
        ...(logged && { rekorTlogUrls: service(), rekorTlogConfig: { selector: "ANY" } }),
        ...(stamped && { tsaUrls: service("/timestamp"), tsaConfig: { selector: "ANY" } }),
      }),
  };
}

export type Sigstore = Awaited<ReturnType<typeof startSigstore>>;
