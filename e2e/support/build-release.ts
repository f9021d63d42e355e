// Prints the root of the last release, once it is built. hack/e2e runs this outside the sandbox, which has no network.
import { buildRelease } from "../../test/upgrade/release.ts";

console.log(await buildRelease());
