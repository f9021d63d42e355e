// Kyverno's functions on the name of an image.
import { Opaque, type Library } from "../../../../cel/cel.ts";
import { fail, quoted } from "../../../../cel/errors.ts";
import { DOCKER_HUB, OLD_DOCKER_HUB, parseImage } from "../../../library/shared/image.ts";

const IMAGE = "kyverno.image";

class Image extends Opaque {
  readonly type = IMAGE;
  readonly registry: string;
  readonly repository: string;
  readonly tag: string;
  readonly digest: string;

  constructor(reference: string) {
    super();
    // Unlike containerd, Kyverno takes "localhost" with no port for an account on Docker Hub.
    const { repository, tag, digest } = parseImage(reference.replace(/^localhost\//, `${DOCKER_HUB}/$&`));
    const [registry = "", ...path] = repository.split("/");
    this.registry = registry === DOCKER_HUB ? OLD_DOCKER_HUB : registry;
    this.repository = path.join("/");
    this.digest = digest ?? "";
    this.tag = digest === undefined ? tag || "latest" : "";
  }

  get identifier(): string {
    return this.digest || this.tag;
  }

  get isValid(): boolean {
    return (
      /^[\w.:[\]-]+$/.test(this.registry) &&
      /^[a-z\d_./-]{2,255}$/.test(this.repository) &&
      /^(sha256:[a-f\d]{64}|[\w.-]{1,128})$/.test(this.identifier) &&
      this.digest.includes(":") === (this.tag === "")
    );
  }

  override equals(other: this): boolean {
    return (["registry", "repository", "identifier"] as const).every((part) => this[part] === other[part]);
  }
}

const isImage = (reference: string) => reference !== "" && new Image(reference).isValid;
const image = (reference: string) =>
  isImage(reference) ? new Image(reference) : fail(`${quoted(reference)} is not the name of an image`);

const PARTS = ["registry", "repository", "tag", "digest", "identifier"] as const;

export const images: Library = {
  name: "image",
  callCost: 10,
  functions: {
    [`image(string) -> ${IMAGE}`]: image,
    [`parseImageReference(string) -> ${IMAGE}`]: image,
    "isImage(string) -> bool": isImage,
    [`<${IMAGE}>.containsDigest() -> bool`]: ({ digest }: Image) => digest !== "",
    ...Object.fromEntries(PARTS.map((part) => [`<${IMAGE}>.${part}() -> string`, (one: Image) => one[part]])),
  },
};
