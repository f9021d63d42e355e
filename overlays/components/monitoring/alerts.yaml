# The label gatehouse holds the name of any installation but the default one, so each has alerts of its own.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: gatehouse
  namespace: gatehouse-system
  labels:
    app.kubernetes.io/name: gatehouse
spec:
  groups:
    - name: gatehouse
      rules:
        # The API server's own count. Its series begins with the first failure, which increase() alone would miss.
        - alert: GatehouseAdmissionFailing
          expr: |
            count by (name) (
              increase(apiserver_admission_webhook_rejection_count{name=~".+[.]gatehouse[.]dev", error_type="calling_webhook_error"}[5m]) > 0
              or (
                apiserver_admission_webhook_rejection_count{name=~".+[.]gatehouse[.]dev", error_type="calling_webhook_error"}
                unless apiserver_admission_webhook_rejection_count offset 5m
              )
            )
          labels: { severity: critical }
          annotations:
            summary: Writes failed because the API server could not call {{ $labels.name }}.
            runbook_url: docs/runbook.md#admission-calls-are-failing

        - alert: GatehouseNoReplicaReady
          expr: absent(gatehouse_ready{gatehouse=""} == 1)
          for: 2m
          labels: { severity: critical }
          annotations:
            summary: No replica is ready, so writes that need Gatehouse fail.
            runbook_url: docs/runbook.md#a-replica-is-not-ready

        - alert: GatehouseReplicaNotReady
          expr: gatehouse_ready{gatehouse=""} == 0 or up{gatehouse="", job="gatehouse-webhook"} == 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: Replica {{ $labels.pod }} is not ready.
            runbook_url: docs/runbook.md#a-replica-is-not-ready

        - alert: GatehouseReviewsUndecided
          expr: sum by (path) (increase(gatehouse_reviews_total{gatehouse="", result="undecided"}[5m])) > 0
          labels: { severity: warning }
          annotations:
            summary: A rule on {{ $labels.path }} threw or missed its deadline, and writes failed.
            runbook_url: docs/runbook.md#reviews-are-undecided

        - alert: GatehouseRuleStalling
          expr: sum by (rule, cause) (increase(gatehouse_rule_faults_total{gatehouse=""}[10m])) > 0
          labels: { severity: warning }
          annotations:
            summary: The rule {{ $labels.rule }} has a bug ({{ $labels.cause }}).
            runbook_url: docs/runbook.md#a-rule-stalls-or-crashes

        - alert: GatehouseRuleDegraded
          expr: sum by (rule) (gatehouse_rule_degraded{gatehouse=""}) > 0
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: The rule {{ $labels.rule }} cannot work on {{ $value }} replicas.
            runbook_url: docs/runbook.md#a-rule-is-degraded

        - alert: GatehouseHandingOff
          expr: sum by (reason) (rate(gatehouse_handoffs_total{gatehouse=""}[2m])) > 0.1
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: Replicas keep handing calls back ({{ $labels.reason }}).
            runbook_url: docs/runbook.md#replicas-are-handing-off

        # A healthy cache is at most 40 s old, and the default trust limit is 90 s.
        - alert: GatehouseCacheStale
          expr: gatehouse_cache_age_seconds{gatehouse=""} > 60
          for: 2m
          labels: { severity: warning }
          annotations:
            summary: Replica {{ $labels.pod }} has lost touch with the API server.
            runbook_url: docs/runbook.md#a-cache-is-stale

        # By default, the leaf is replaced with 10 days left.
        - alert: GatehouseCertificateExpiring
          expr: |
            (gatehouse_serving_certificate_expiry_timestamp_seconds{gatehouse=""} > 0 or gatehouse_certificate_expiry_timestamp_seconds{gatehouse=""})
            - time() < 5 * 86400
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: A certificate expires in {{ $value | humanizeDuration }}.
            runbook_url: docs/runbook.md#a-certificate-is-about-to-expire

        - alert: GatehouseNoLeader
          expr: absent(gatehouse_leader{gatehouse=""} == 1)
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: No controller leads, so new Domains and certificate renewals wait.
            runbook_url: docs/runbook.md#no-controller-is-leading

        # Longer than a rollout, during which the gate fails.
        - alert: GatehouseGateFailing
          expr: sum by (cause) (gatehouse_probe_failures{gatehouse=""}) > 0
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: The leader's probes fail ({{ $labels.cause }}).
            runbook_url: docs/runbook.md#the-gate-is-failing

        - alert: GatehouseDomainsWaiting
          expr: sum by (queue) (gatehouse_domain_queue_depth{gatehouse=""}) > 100
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "{{ $value }} Domains wait for {{ $labels.queue }}."
            runbook_url: docs/runbook.md#domains-are-waiting

        # A tenant's policy is its author's to mend, who has its Events.
        - alert: GatehouseBackgroundFailing
          expr: sum by (policy) (gatehouse_background_failing{gatehouse="", tenant=""}) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.policy }} cannot generate, change or delete what it should."
            runbook_url: docs/runbook.md#generating-or-cleaning-up-fails
