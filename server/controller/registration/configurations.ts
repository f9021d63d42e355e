import { FIELD_MANAGER } from "../../config/installation.ts";
import { ApiError, hasStatus, pathOf, type KubeClient } from "../../kube/client.ts";
import { CONFIGURATIONS, phaseOf, type Configuration, type Webhook } from "../../probe/configurations.ts";
import { fieldsOf, listOf, textOf } from "../../support/json.ts";
import { truncate } from "../../support/text.ts";
import { areSame, ownWebhooks, withAdditions } from "./webhooks.ts";

/** The controller's part of a webhook configuration. */
export interface Content {
  webhooks: Webhook[];
  /** Undefined removes an annotation. */
  annotations?: Record<string, string | undefined>;
}

/** The API server refused a whole write, because of some of its webhooks. */
export class InvalidWebhooks extends ApiError {
  /** By the webhook's name. */
  readonly reasons = new Map<string, string>();

  constructor(body: unknown, sent: Webhook[]) {
    super(422, body);
    for (const cause of listOf(fieldsOf(fieldsOf(body)["details"])["causes"])) {
      const { field, message } = fieldsOf(cause);
      // The message repeats the whole value, which may run to 100,000 characters, before it says what is wrong with it.
      const reason = textOf(message)?.replace(/"(?:[^"\\]|\\.){200,}"/g, '"…"') ?? "";
      const [, index, rest] = /^webhooks\[(\d+)\]\.?(.*)/.exec(textOf(field) ?? "") ?? [];
      const name = sent[Number(index)]?.name;
      if (name !== undefined) this.reasons.set(name, `${rest}: ${truncate(reason, 600)}`);
    }
  }
}

/** Writes the content, unless the configuration has changed or gone since it was read. */
export async function writeContent(
  client: KubeClient,
  configuration: Configuration,
  { webhooks, annotations }: Content,
  signal?: AbortSignal,
): Promise<void> {
  // Apply creates what is missing, whatever the resourceVersion. The uid is what forbids that.
  const { name, uid, resourceVersion } = configuration.metadata ?? {};
  const metadata = { name, uid, resourceVersion, annotations: annotations as Record<string, string> };
  const applied = await client
    .apply(CONFIGURATIONS[phaseOf(configuration)], { metadata, webhooks }, FIELD_MANAGER, { signal })
    .catch((error: unknown) => {
      if (hasStatus(error, 422)) return undefined;
      throw error;
    });
  if (applied && holds(applied, { webhooks, annotations })) return;

  // Apply cannot remove what a second manager also owns: the entry stays, or its remains are invalid.
  const latest = applied ?? configuration;
  await replaceContent(client, latest, { webhooks: withAdditions(webhooks, latest), annotations }, signal);
}

export function holds(configuration: Configuration, { webhooks, annotations = {} }: Content): boolean {
  const present = configuration.metadata?.annotations ?? {};
  return (
    areSame(ownWebhooks(configuration), webhooks) &&
    Object.entries(annotations).every(([key, value]) => present[key] === value)
  );
}

/** Unlike apply, this keeps the webhooks' order, so the API server's objections can be traced to their names. */
async function replaceContent(
  client: KubeClient,
  configuration: Configuration,
  { webhooks, annotations }: Content,
  signal?: AbortSignal,
): Promise<void> {
  const { metadata = {} } = configuration;
  const { status, body } = await client.send({
    method: "PATCH",
    path: pathOf(CONFIGURATIONS[phaseOf(configuration)], metadata),
    query: { fieldManager: FIELD_MANAGER },
    headers: { "content-type": "application/json-patch+json" },
    body: [
      { op: "replace", path: "/metadata/resourceVersion", value: metadata.resourceVersion },
      { op: "add", path: "/metadata/annotations", value: { ...metadata.annotations, ...annotations } },
      { op: "add", path: "/webhooks", value: webhooks },
    ],
    signal,
  });
  if (status === 422) throw new InvalidWebhooks(body, webhooks);
  if (status >= 300) throw new ApiError(status, body);
}
