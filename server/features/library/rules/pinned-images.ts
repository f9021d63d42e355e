// Every image names a version, so that a restart does not change what runs.
import { definePodRule, z } from "../../../api.ts";
import { literal } from "../shared/cel.ts";
import { everyImage, finalImagesOf, parseImage } from "../shared/image.ts";
import { BARE_POD } from "../shared/probe.ts";

const DIGEST = "(sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})$";
const IS_DIGEST = new RegExp(`^${DIGEST}`);

const HAS_DIGEST = `c.image.matches(${literal(`^[^@]*@${DIGEST}`)})`;
const HAS_TAG = '!c.image.endsWith(":latest") && !c.image.contains("@") && c.image.matches(":[^/]+$")';

export const pinnedImages = definePodRule({
  name: "pinned-images",
  severity: "medium",
  category: "Images",
  optIn: true,
  codes: ["tag", "digest"],
  // What an old Pod lacks here gives a new image or a debug container no privilege.
  ratchet: true,
  options: z.strictObject({ digest: z.boolean().default(false) }),

  *validate(pod, { kind, options }) {
    for (const { reference, field } of finalImagesOf(pod, kind)) {
      const { tag, digest = "" } = parseImage(reference);
      // The runtime pulls by the digest, whatever the tag.
      if (IS_DIGEST.test(digest)) continue;
      if (options.digest) {
        yield {
          code: "digest",
          field,
          value: reference,
          message: "This image has no digest, and a tag can be moved.",
          remedy: "End its name with @sha256: and the image's 64 hexadecimal digits.",
        };
      } else if (!tag || tag === "latest") {
        yield {
          code: "tag",
          field,
          value: reference,
          message: tag ? "The tag latest moves with every push." : "This image has no tag, which means latest.",
          remedy: "End its name with a version, such as :1.4.2, or with a digest.",
        };
      }
    }
  },

  skipIf: ({ options }) => everyImage(options.digest ? HAS_DIGEST : `(${HAS_TAG} || ${HAS_DIGEST})`),

  probe: { object: BARE_POD, options: { digest: false } },
});
