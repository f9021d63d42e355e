import type * as k8s from "@kubernetes/client-node";
import { resource } from "./object.ts";

const RBAC = "rbac.authorization.k8s.io/v1";
const NETWORKING = "networking.k8s.io/v1";
const ADMISSION = "admissionregistration.k8s.io/v1";
const clusterScoped = true;

/** The built-in kinds, with the types of their objects. Those types say Date where raw JSON has a string. */
export const kinds = {
  ConfigMap: resource<k8s.V1ConfigMap>("v1", "ConfigMap"),
  Endpoints: resource<k8s.V1Endpoints>("v1", "Endpoints", { plural: "endpoints" }),
  Event: resource<k8s.CoreV1Event>("v1", "Event"),
  LimitRange: resource<k8s.V1LimitRange>("v1", "LimitRange"),
  Namespace: resource<k8s.V1Namespace>("v1", "Namespace", { clusterScoped }),
  Node: resource<k8s.V1Node>("v1", "Node", { clusterScoped }),
  PersistentVolume: resource<k8s.V1PersistentVolume>("v1", "PersistentVolume", { clusterScoped }),
  PersistentVolumeClaim: resource<k8s.V1PersistentVolumeClaim>("v1", "PersistentVolumeClaim"),
  Pod: resource<k8s.V1Pod>("v1", "Pod"),
  PodTemplate: resource<k8s.V1PodTemplate>("v1", "PodTemplate"),
  ReplicationController: resource<k8s.V1ReplicationController>("v1", "ReplicationController"),
  ResourceQuota: resource<k8s.V1ResourceQuota>("v1", "ResourceQuota"),
  Secret: resource<k8s.V1Secret>("v1", "Secret"),
  Service: resource<k8s.V1Service>("v1", "Service"),
  ServiceAccount: resource<k8s.V1ServiceAccount>("v1", "ServiceAccount"),

  DaemonSet: resource<k8s.V1DaemonSet>("apps/v1", "DaemonSet"),
  Deployment: resource<k8s.V1Deployment>("apps/v1", "Deployment"),
  ReplicaSet: resource<k8s.V1ReplicaSet>("apps/v1", "ReplicaSet"),
  StatefulSet: resource<k8s.V1StatefulSet>("apps/v1", "StatefulSet"),
  CronJob: resource<k8s.V1CronJob>("batch/v1", "CronJob"),
  Job: resource<k8s.V1Job>("batch/v1", "Job"),
  HorizontalPodAutoscaler: resource<k8s.V2HorizontalPodAutoscaler>("autoscaling/v2", "HorizontalPodAutoscaler"),
  PodDisruptionBudget: resource<k8s.V1PodDisruptionBudget>("policy/v1", "PodDisruptionBudget"),
  PriorityClass: resource<k8s.V1PriorityClass>("scheduling.k8s.io/v1", "PriorityClass", { clusterScoped }),
  RuntimeClass: resource<k8s.V1RuntimeClass>("node.k8s.io/v1", "RuntimeClass", { clusterScoped }),

  ClusterRole: resource<k8s.V1ClusterRole>(RBAC, "ClusterRole", { clusterScoped }),
  ClusterRoleBinding: resource<k8s.V1ClusterRoleBinding>(RBAC, "ClusterRoleBinding", { clusterScoped }),
  Role: resource<k8s.V1Role>(RBAC, "Role"),
  RoleBinding: resource<k8s.V1RoleBinding>(RBAC, "RoleBinding"),

  EndpointSlice: resource<k8s.V1EndpointSlice>("discovery.k8s.io/v1", "EndpointSlice"),
  Ingress: resource<k8s.V1Ingress>(NETWORKING, "Ingress"),
  IngressClass: resource<k8s.V1IngressClass>(NETWORKING, "IngressClass", { clusterScoped }),
  NetworkPolicy: resource<k8s.V1NetworkPolicy>(NETWORKING, "NetworkPolicy"),

  StorageClass: resource<k8s.V1StorageClass>("storage.k8s.io/v1", "StorageClass", { clusterScoped }),
  CustomResourceDefinition: resource<k8s.V1CustomResourceDefinition>(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    { clusterScoped },
  ),
  MutatingWebhookConfiguration: resource<k8s.V1MutatingWebhookConfiguration>(
    ADMISSION,
    "MutatingWebhookConfiguration",
    { clusterScoped },
  ),
  ValidatingWebhookConfiguration: resource<k8s.V1ValidatingWebhookConfiguration>(
    ADMISSION,
    "ValidatingWebhookConfiguration",
    { clusterScoped },
  ),
} as const;
