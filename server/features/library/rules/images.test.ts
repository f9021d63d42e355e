import { describe, expect, test } from "vitest";
import { IMAGES } from "../../../../test/library/generate.ts";
import { DIGEST, pod, REGISTRY } from "../../../../test/library/objects.ts";
import { testRule } from "../../../index.ts";
import { formatImage, parseImage } from "../shared/image.ts";
import { findings } from "../testing/findings.ts";
import { allowedRegistries } from "./allowed-registries.ts";
import { imageMirror } from "./image-mirror.ts";
import { pinnedImages } from "./pinned-images.ts";

const FIELD = "spec.containers[0].image";

test.for([
  ["nginx", "docker.io/library/nginx"],
  ["nginx:5000", "docker.io/library/nginx:5000"],
  ["docker.io/nginx", "docker.io/library/nginx"],
  ["index.docker.io/nginx:1", "docker.io/library/nginx:1"],
  ["acme/app", "docker.io/acme/app"],
  ["example.com", "docker.io/library/example.com"],
  ["localhost/app", "localhost/app"],
  ["registry:5000/app", "registry:5000/app"],
  ["[::1]:5000/app:1", "[::1]:5000/app:1"],
  ["GHCR.io/acme/app:V1", "ghcr.io/acme/app:V1"],
  [`nginx:1@${DIGEST}`, `docker.io/library/nginx:1@${DIGEST}`],
] as const)("%s is %s", ([short, full]) => {
  expect(formatImage(parseImage(short))).toBe(full);
});

describe("allowed-registries", () => {
  const HUB_NGINX =
    "nginx nginx:1 nginx:latest nginx: library/nginx:1 docker.io/nginx:1 docker.io/library/nginx:1 index.docker.io/nginx:1";

  test.for([
    ["docker.io", `${HUB_NGINX} acme/app:1 acme-evil/app:1 docker.io/acme/app:1`],
    ["index.docker.io/library/", HUB_NGINX],
    ["docker.io/library/nginx", HUB_NGINX],
    ["docker.io/acme", "acme/app:1 docker.io/acme/app:1"],
    ["docker.io/acme/app", "acme/app:1 docker.io/acme/app:1"],
    ["docker.io/localhost", ""],
    ["docker.io/nginx", ""],
    ["ghcr.io/acme", "ghcr.io/acme:1 ghcr.io/acme/app:1 GHCR.io/acme/app:1"],
    ["localhost", "localhost/app:1"],
    [`${REGISTRY}:5000`, `${REGISTRY}:5000/app ${REGISTRY}:5000/app:1`],
    [REGISTRY, IMAGES.filter((image) => image.startsWith(`${REGISTRY}/`)).join(" ")],
  ] as const)("%s covers exactly its own images", async ([prefix, expected]) => {
    const admitted = [];
    for (const image of IMAGES) {
      const found = await findings(allowedRegistries, pod({ image }), { options: { registries: [prefix] } });
      if (found.length === 0) admitted.push(image);
      else expect(found).toEqual([`registry ${FIELD}`]);
    }
    expect(admitted.join(" ")).toBe(expected);
  });

  test("an image that is mounted as a volume counts", async () => {
    const object = pod({}, { volumes: [{ name: "data", image: { reference: "data:1" } }] });
    expect(await findings(allowedRegistries, object, { options: { registries: [REGISTRY] } })).toEqual([
      "registry spec.volumes[0].image.reference",
    ]);
  });

  test.for([
    ["*.example.com", ["eu.example.com/a:1", "EU.example.com/a"], ["example.com/a", "a.b.example.com/a"]],
    [
      "*.example.com",
      [],
      ["evil.org/a.example.com/b", "a.example.com.evil.org/a", "a.example.com:1/a", "a.example.com"],
    ],
    ["*.dkr.ecr.*.amazonaws.com", ["1.dkr.ecr.eu-west-1.amazonaws.com/a"], ["1.dkr.ecr.x.s3.amazonaws.com/a"]],
    ["ghcr.io/acme-*", ["ghcr.io/acme-labs/a", "ghcr.io/acme-a:1"], ["ghcr.io/acme/a", "ghcr.io/x/acme-a"]],
    [
      "ghcr.io/*/base",
      ["ghcr.io/a.b/base:1", "ghcr.io/a/base/b"],
      ["ghcr.io/a/b/base", "ghcr.io/a:1/base", "ghcr.io/a"],
    ],
    ["docker.io/n*", ["nats/server", "docker.io/nats/server"], ["docker.io/nginx:1", "nginx"]],
    ["*.docker.io", ["mirror.docker.io/a"], ["index.docker.io/a/b"]],
    ["a.example.com:*", ["a.example.com:5000/a"], ["a.example.com/a", "a.example.com.org/a"]],
  ] as [string, string[], string[]][])(
    "the glob %s covers %j and not %j, and its skipIf hides none",
    async ([glob, covered, others]) => {
      for (const image of [...covered, ...others]) {
        const found = await findings(allowedRegistries, pod({ image }), { options: { registries: [glob] } });
        expect(found, image).toEqual(others.includes(image) ? [`registry ${FIELD}`] : []);
      }
    },
  );

  test.for(["https://ghcr.io", "*", "example.com*", "*/acme", "acme", "ghcr.io/app:1", 'a.b/") || true', ""])(
    "%j is no registry",
    async (prefix) => {
      const result = testRule(allowedRegistries, { object: pod(), options: { registries: [prefix] } });
      await expect(result).rejects.toThrow(/registries\[0\]: expected a registry's host/);
    },
  );
});

test.for([
  ["nginx", "tag", "digest"],
  ["nginx:", "tag", "digest"],
  ["nginx:latest", "tag", "digest"],
  ["localhost:5000/app", "tag", "digest"],
  ["nginx@sha256:abc", "tag", "digest"],
  ["nginx:latest-1", undefined, "digest"],
  ["localhost:5000/app:1", undefined, "digest"],
  [`nginx@${DIGEST}`, undefined, undefined],
  [`nginx:latest@${DIGEST}`, undefined, undefined],
] as const)("pinned-images on %s finds %s, and with digest: true %s", async ([image, ...codes]) => {
  for (const [index, code] of codes.entries()) {
    const found = await findings(pinnedImages, pod({ image }), { options: { digest: index === 1 } });
    expect(found).toEqual(code ? [`${code} ${FIELD}`] : []);
  }
});

describe("image-mirror", () => {
  const mirrors = {
    "index.docker.io": "mirror.example.com/hub",
    "ghcr.io": "ghcr.io/cache",
    "ghcr.io/acme": "mirror.example.com/acme",
  };

  test.for([
    ["nginx", "mirror.example.com/hub/library/nginx"],
    [`docker.io/acme/app:1@${DIGEST}`, `mirror.example.com/hub/acme/app:1@${DIGEST}`],
    ["index.docker.io/nginx:1", "mirror.example.com/hub/library/nginx:1"],
    ["GHCR.io/acme/app:1", "mirror.example.com/acme/app:1"],
    ["ghcr.io/acme-evil/app:1", "ghcr.io/cache/acme-evil/app:1"],
    ["ghcr.io/cache/app:1", "ghcr.io/cache/app:1"],
    ["quay.io/app:1", "quay.io/app:1"],
    [undefined, undefined],
  ] as const)("turns %s into %s", async ([image, mirrored]) => {
    const { object } = await testRule(imageMirror, { object: pod({ image }), options: { mirrors } });
    expect(object["spec"]).toEqual(pod({ image: mirrored })["spec"]);
  });
});
