// The only eager import of client-node, which costs 84 MB. A pod never loads this file.
import { readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { resolve } from "node:path";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { bufferFromFileOrString, KubeConfig, type Cluster, type User } from "@kubernetes/client-node";
import { fieldsOf, listOf, textOf, type Fields } from "../support/json.ts";
import { execPlugin, type ExecConfig } from "./exec-plugin.ts";
import { TRUST_INTERMEDIATES, type Credentials, type Identity, type IdentityRequest } from "./identity.ts";
import type { Context, Entry } from "./kubeconfig-files.ts";
import { parseProxy, proxyFromEnvironment, withoutBrackets } from "./proxy.ts";

// With the fields that client-node overlooks.
type FileUser = User & { tokenFile?: string };
type FileCluster = Cluster & { pluginConfig?: unknown };

const ANONYMOUS: FileUser = { name: "anonymous" };

const EXEC_EXTENSION = "client.authentication.k8s.io/exec";

export function fromContext(context: Context, env: NodeJS.ProcessEnv): Credentials {
  const cluster = clusterOf(context.cluster);
  // As in kubectl, no credential is read for a server without TLS, so none is sent in clear.
  const user = context.user && cluster.server.startsWith("https:") ? userOf(context.user) : ANONYMOUS;
  const impersonation = impersonationHeaders(context.user?.fields ?? {});
  const { server, proxyUrl } = cluster;
  const proxyFor = (url: URL) => (proxyUrl ? parseProxy(proxyUrl, "proxy-url") : proxyFromEnvironment(url, env));
  const proxy = proxyFor(new URL(server));

  // As in kubectl, a credential that is written down wins over a plugin.
  const isWritten = user.token || user.tokenFile || user.username || user.certData || user.certFile;
  const exec: ExecConfig | undefined = isWritten ? undefined : user.exec;
  const plugin = exec && execPlugin(exec, clusterInfo(cluster));

  async function identity(request: IdentityRequest = {}): Promise<Identity> {
    const issued = await plugin?.(request);
    const token = user.tokenFile ? readFileSync(user.tokenFile, "utf8").trim() : (issued?.token ?? user.token);
    const options: Omit<RequestOptions, "headers"> & Pick<Identity, "headers"> = { headers: {} };
    await configOf(cluster, { ...user, token, exec: undefined }).applyToHTTPSOptions(options);
    if (options.auth) options.headers["Authorization"] ??= `Basic ${Buffer.from(options.auth).toString("base64")}`;
    return {
      headers: { ...options.headers, ...impersonation },
      tls: {
        ca: options.ca,
        cert: issued?.clientCertificateData || options.cert,
        key: issued?.clientKeyData || options.key,
        servername: cluster.tlsServerName,
        rejectUnauthorized: !cluster.skipTLSVerify,
      },
    };
  }

  const kubeConfig = forPortForwarding(cluster, proxy, identity);
  return { server, identity, proxyFor, plugin: exec?.command, kubeConfig };
}

const textIn = ({ fields }: Entry, key: string) => textOf(fields[key]) || undefined;

function pathIn(entry: Entry, key: string): string | undefined {
  const path = textIn(entry, key);
  return path && resolve(entry.folder, path);
}

function clusterOf(entry: Entry): FileCluster {
  const written = textIn(entry, "server") ?? "";
  const url = URL.parse(written.includes("://") ? written : `http://${written}`);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error("its server is not an http:// or https:// address.");
  const common = { name: "cluster", server: url.href.replace(/\/$/, ""), proxyUrl: textIn(entry, "proxy-url") };
  // client-node demands this of a server without TLS, such as `kubectl proxy`.
  if (url.protocol === "http:") return { ...common, skipTLSVerify: true };

  const [caData, caFile] = [textIn(entry, "certificate-authority-data"), pathIn(entry, "certificate-authority")];
  const skipTLSVerify = entry.fields["insecure-skip-tls-verify"] === true;
  if (skipTLSVerify && (caData || caFile)) {
    throw new Error("its cluster has both a certificate authority and insecure-skip-tls-verify. Remove one.");
  }
  const extensions = listOf(entry.fields["extensions"]).map(fieldsOf);
  const pluginConfig = extensions.find(({ name }) => name === EXEC_EXTENSION)?.["extension"];
  return { ...common, caData, caFile, skipTLSVerify, tlsServerName: textIn(entry, "tls-server-name"), pluginConfig };
}

function userOf(entry: Entry): FileUser {
  const exec = entry.fields["exec"] as ExecConfig | null | undefined;
  const isPath = exec?.command?.includes("/");
  return {
    name: "user",
    token: textIn(entry, "token"),
    tokenFile: pathIn(entry, "tokenFile"),
    username: textIn(entry, "username"),
    password: textIn(entry, "password") ?? "",
    certData: textIn(entry, "client-certificate-data"),
    certFile: pathIn(entry, "client-certificate"),
    keyData: textIn(entry, "client-key-data"),
    keyFile: pathIn(entry, "client-key"),
    authProvider: entry.fields["auth-provider"],
    exec: exec ? { ...exec, command: isPath ? resolve(entry.folder, exec.command) : exec.command } : undefined,
  };
}

function configOf(cluster: Cluster, user: User): KubeConfig {
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromClusterAndUser(cluster, user);
  return kubeConfig;
}

/** client-node opens the WebSocket and its proxy, with the identity that every other call has. */
function forPortForwarding(cluster: Cluster, proxy: URL | undefined, identity: Credentials["identity"]): KubeConfig {
  // With the "h", the proxy resolves the server's name, as it does for kubectl.
  const proxyUrl = proxy?.href.replace(/^socks5:/, "socks5h:");
  const anonymous = configOf({ ...cluster, proxyUrl }, ANONYMOUS);
  // Through SOCKS, the certificate of a server at an IP address would be checked against "localhost".
  const name = cluster.tlsServerName || withoutBrackets(new URL(cluster.server).hostname);
  const verify = { checkServerIdentity: (_: string, peer: PeerCertificate) => checkServerIdentity(name, peer) };
  async function applyToHTTPSOptions(options: RequestOptions) {
    const { headers, tls } = await identity({ signal: options.signal });
    await anonymous.applyToHTTPSOptions(Object.assign(options, tls, TRUST_INTERMEDIATES, verify, { headers }));
  }
  return Object.assign(Object.create(anonymous) as KubeConfig, { applyToHTTPSOptions });
}

/** What a plugin with `provideClusterInfo` is told. */
function clusterInfo(cluster: FileCluster): Fields {
  return {
    server: cluster.server,
    "tls-server-name": cluster.tlsServerName,
    "insecure-skip-tls-verify": cluster.skipTLSVerify || undefined,
    "certificate-authority-data": bufferFromFileOrString(cluster.caFile, cluster.caData)?.toString("base64"),
    "proxy-url": cluster.proxyUrl,
    config: cluster.pluginConfig ?? null,
  };
}

function impersonationHeaders(user: Fields): Identity["headers"] {
  const extra = Object.entries(fieldsOf(user["as-user-extra"]));
  const headers = Object.entries({
    "impersonate-user": user["as"],
    "impersonate-uid": user["as-uid"],
    "impersonate-group": user["as-groups"],
    ...Object.fromEntries(extra.map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, values])),
  });
  // Headers are written as Latin-1, and the API server reads UTF-8.
  const encode = (value: unknown) => Buffer.from(String(value)).toString("latin1");
  return Object.fromEntries(headers.flatMap(([name, value]) => (value ? [[name, [value].flat().map(encode)]] : [])));
}
