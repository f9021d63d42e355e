import { DEFAULT_INSTALLATION } from "../server/config/installation.ts";

export { DISABLED_ANNOTATION } from "../server/config/installation.ts";
export { REPLICAS_ANNOTATION } from "../server/probe/replicas.ts";

export const {
  name: CONFIGURATION,
  namespace: SYSTEM_NAMESPACE,
  webhook: WEBHOOK,
  controller: CONTROLLER,
  serverName: SERVER_NAME,
  leafSecret: LEAF_SECRET,
  caSecret: CA_SECRET,
  probeNamespace: PROBE_NAMESPACE,
} = DEFAULT_INSTALLATION;
