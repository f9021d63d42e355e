import { MIB } from "../../../support/bytes.ts";
import { fieldsOf, jsonIn, listOf } from "../../../support/json.ts";
import { Rejected } from "../errors.ts";
import type { ImageData } from "../images.ts";
import type { Repository } from "./repository.ts";

export async function readImageData(repository: Repository, digest: string): Promise<ImageData> {
  const top = (await repository.manifest(digest))?.manifest;
  const index = top?.["manifests"] ? top : undefined;
  const chosen = listOf(index?.["manifests"])
    .map(fieldsOf)
    .find(({ platform }) => {
      const { os = "linux", architecture = "amd64" } = fieldsOf(platform);
      return os === "linux" && architecture === "amd64";
    });
  const manifest = index ? chosen && (await repository.child(chosen)) : top;
  if (!manifest) throw new Rejected(index ? "it has no image for linux/amd64" : "its registry has no such image");
  return { digest, index, manifest, config: jsonIn(await repository.blob(fieldsOf(manifest["config"]), MIB)) };
}
