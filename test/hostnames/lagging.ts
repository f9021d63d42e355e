import { PassThrough } from "node:stream";
import type { Dispatcher } from "undici";
import { KubeClient } from "../../server/kube/client.ts";
import type { Credentials } from "../../server/kube/identity.ts";

/** A real client whose watches deliver late, and which remembers its calls. Other calls are as fast as ever. */
export class LaggingClient extends KubeClient {
  /** Milliseconds. It may be changed at any time, and events stay in order. */
  lag: number;
  /** Such as `POST /apis/gatehouse.dev/v1alpha1/domainclaims`. */
  readonly writes: string[] = [];
  /** The path of each page that it has listed. */
  readonly lists: string[] = [];

  constructor(credentials: Credentials, lag = 0) {
    super(credentials);
    this.lag = lag;
    const open = this.transport.open.bind(this.transport);
    this.transport.open = async (call) => {
      if (call.method) this.writes.push(`${call.method} ${call.path}`);
      if (call.query?.["limit"]) this.lists.push(call.path);
      const response = await open(call);
      return call.query?.["watch"] ? { ...response, body: this.#delayed(response) } : response;
    };
  }

  #delayed({ body, statusCode }: Dispatcher.ResponseData): Dispatcher.ResponseData["body"] {
    if (statusCode !== 200) return body;
    const late = new PassThrough();
    let delivered: Promise<unknown> = Promise.resolve();
    const later = (deliver: () => void) => {
      const due = this.lag > 0 && new Promise((resolve) => setTimeout(resolve, this.lag));
      delivered = Promise.all([delivered, due]).then(() => late.destroyed || deliver());
    };
    body.on("data", (chunk) => later(() => late.write(chunk)));
    body.on("end", () => later(() => late.end()));
    body.on("error", (error) => late.destroy(error));
    late.on("error", () => {}).on("close", () => body.destroy());
    return late as unknown as typeof body;
  }
}
