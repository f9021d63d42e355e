// What someone who may push to a registry can do to the signatures in it.
import type { Pushed, Registry } from "../../../../test/signatures/registry.ts";

interface LogEntry {
  body: string;
  integratedTime: number;
  promise: string;
}

const LOG = "dev.sigstore.cosign/bundle";

/** Each image has one signature, or with `att` one attestation. */
export function forgeries(registry: Registry, format: "bundle" | "tag", suffix = "sig") {
  const tagOf = ({ digest }: Pushed) => digest.replace(":", "-") + (format === "tag" ? `.${suffix}` : "");

  async function read(image: Pushed) {
    const top = await registry.manifest(image.name, tagOf(image));
    const manifest = format === "tag" ? top : await registry.manifest(image.name, top.manifests[0].digest);
    const [layer] = manifest.layers;
    return { top, manifest, layer, text: await registry.blob(image.name, layer.digest) };
  }

  async function rewrite(from: Pushed, to: Pushed, edit: (stored: Awaited<ReturnType<typeof read>>) => void) {
    const stored = await read(from);
    edit(stored);
    const { top, manifest, layer, text } = stored;
    Object.assign(layer, await registry.putBlob(to.name, text));
    if (format === "bundle") {
      manifest.subject.digest = to.digest;
      Object.assign(top.manifests[0], await registry.putManifest(to.name, undefined, manifest));
    }
    await registry.putManifest(to.name, tagOf(to), top);
  }

  function editJson(text: string, edit: (json: ReturnType<typeof JSON.parse>) => void): string {
    const json = JSON.parse(text);
    edit(json);
    return JSON.stringify(json);
  }

  return {
    copy: (from: Pushed, to: Pushed, change = (payload: string) => payload) =>
      rewrite(from, to, (stored) => {
        if (format === "tag" && suffix === "sig") return void (stored.text = change(stored.text));
        stored.text = editJson(stored.text, (json) => {
          const envelope = json.dsseEnvelope ?? json;
          envelope.payload = btoa(change(atob(envelope.payload)));
        });
      }),

    relog: (image: Pushed, change: (body: string, entry: LogEntry) => LogEntry) =>
      rewrite(image, image, (stored) => {
        if (format === "tag") {
          stored.layer.annotations[LOG] = editJson(stored.layer.annotations[LOG], (json) => {
            const { promise, ...entry } = change(json.Payload.body, {
              ...json.Payload,
              promise: json.SignedEntryTimestamp,
            });
            Object.assign(json, { SignedEntryTimestamp: promise, Payload: { ...json.Payload, ...entry } });
          });
          return;
        }
        stored.text = editJson(
          stored.text,
          ({
            verificationMaterial: {
              tlogEntries: [entry],
            },
          }) => {
            const { canonicalizedBody: body, inclusionPromise } = entry;
            const was = {
              body,
              integratedTime: Number(entry.integratedTime),
              promise: inclusionPromise.signedEntryTimestamp,
            };
            const { integratedTime, promise } = change(body, was);
            Object.assign(entry, {
              integratedTime: String(integratedTime),
              inclusionPromise: { signedEntryTimestamp: promise },
            });
          },
        );
      }),

    async swapLog(image: Pushed, other: Pushed) {
      const theirs = await read(other);
      await rewrite(image, image, (stored) => {
        if (format === "tag") return void (stored.layer.annotations[LOG] = theirs.layer.annotations[LOG]);
        const { tlogEntries } = JSON.parse(theirs.text).verificationMaterial;
        stored.text = editJson(stored.text, (json) => Object.assign(json.verificationMaterial, { tlogEntries }));
      });
    },
  };
}

export type Forger = ReturnType<typeof forgeries>;
