import { LOOPBACK } from "../ports.ts";
import type { KeyFiles } from "./keys.ts";

interface Ports {
  etcd: number;
  etcdPeer: number;
  apiServer: number;
}

export function etcdFlags(dataDir: string, ports: Ports, durable = false): string[] {
  return [
    `--data-dir=${dataDir}`,
    `--listen-client-urls=http://${LOOPBACK}:${ports.etcd}`,
    `--advertise-client-urls=http://${LOOPBACK}:${ports.etcd}`,
    `--listen-peer-urls=http://${LOOPBACK}:${ports.etcdPeer}`,
    // The data is thrown away at the end, so it need not survive a power cut.
    `--unsafe-no-fsync=${!durable}`,
    // A lone member still sits out part of an election timeout before it leads; the default is 1000 ms.
    "--heartbeat-interval=20",
    "--election-timeout=100",
  ];
}

export function apiServerFlags(files: KeyFiles, ports: Ports): string[] {
  return [
    `--etcd-servers=http://${LOOPBACK}:${ports.etcd}`,
    `--bind-address=${LOOPBACK}`,
    `--advertise-address=${LOOPBACK}`,
    `--secure-port=${ports.apiServer}`,
    // The kubernetes Service's endpoints may not be loopback addresses.
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.96.0.0/24",
    `--tls-cert-file=${files.certificate}`,
    `--tls-private-key-file=${files.key}`,
    `--token-auth-file=${files.tokens}`,
    "--authorization-mode=RBAC",
    // As in any cluster. Otherwise a privileged Pod is invalid, and no rule against one is ever asked.
    "--allow-privileged=true",
    "--service-account-issuer=https://kubernetes.default.svc",
    `--service-account-key-file=${files.signingKey}`,
    `--service-account-signing-key-file=${files.signingKey}`,
    // It refuses Pods until the controller manager, which is not here, has made their namespace's default account.
    "--disable-admission-plugins=ServiceAccount",
  ];
}
