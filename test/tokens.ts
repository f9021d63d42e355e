// For tests and benchmarks that call a replica as an API server would, where no leader has registered it.
import { newToken, withToken } from "../server/entries/token.ts";
import type { KubeClient } from "../server/kube/client.ts";
import { kinds } from "../server/kube/kinds.ts";
import { TOKENS_ANNOTATION, type TokenRecord } from "../server/probe/tokens.ts";
import { CONFIGURATION } from "./names.ts";

const TOKEN = newToken();

/** Records the token, as the leader would. */
export async function publishToken(client: KubeClient): Promise<void> {
  const record: TokenRecord = { current: TOKEN, since: Date.now(), next: newToken(), former: {} };
  const metadata = { annotations: { [TOKENS_ANNOTATION]: JSON.stringify(record) } };
  await client.patch(kinds.MutatingWebhookConfiguration, { name: CONFIGURATION }, "merge", { metadata });
}

/** An advertised path, with or without a query, as the API server would call it. */
export const asRegistered = (path: string): string => withToken(path, TOKEN);
