# promtool test rules deploy/prometheus/alerts.test.yml
#
# In each case the series first stay just short of the alert, and then cross the line.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: MusterCoordinatorsDown, when the last replica of one fleet goes
    interval: 1m
    input_series:
      - series: up{job="muster-coordinator", namespace="one", instance="a"}
        values: 0x11
      - series: up{job="muster-coordinator", namespace="one", instance="b"}
        values: 1x5 0x5
      - series: up{job="muster-coordinator", namespace="two", instance="a"}
        values: 1x11
    alert_rule_test:
      - { eval_time: 5m, alertname: MusterCoordinatorsDown, exp_alerts: [] }
      - { eval_time: 7m, alertname: MusterCoordinatorsDown, exp_alerts: [] }
      - eval_time: 10m
        alertname: MusterCoordinatorsDown
        exp_alerts:
          - exp_labels: { severity: critical, namespace: one }
            exp_annotations:
              summary: No coordinator is up, so no run starts or moves.
              runbook: docs/runbook.md#mustercoordinatorsdown

  - name: MusterCoordinatorsDown, when the last target vanishes
    interval: 1m
    input_series:
      - series: up{job="muster-coordinator", instance="a"}
        values: 1x5 stale
    alert_rule_test:
      - { eval_time: 5m, alertname: MusterCoordinatorsDown, exp_alerts: [] }
      - { eval_time: 7m, alertname: MusterCoordinatorsDown, exp_alerts: [] }
      - eval_time: 10m
        alertname: MusterCoordinatorsDown
        exp_alerts:
          - exp_labels: { severity: critical, job: muster-coordinator }
            exp_annotations:
              summary: No coordinator is up, so no run starts or moves.
              runbook: docs/runbook.md#mustercoordinatorsdown

  - name: MusterWatchdogsDown, when the last replica goes
    interval: 1m
    input_series:
      - series: up{job="muster-watchdog", instance="a"}
        values: 0x11
      - series: up{job="muster-watchdog", instance="b"}
        values: 1x5 0x5
    alert_rule_test:
      - { eval_time: 5m, alertname: MusterWatchdogsDown, exp_alerts: [] }
      - { eval_time: 7m, alertname: MusterWatchdogsDown, exp_alerts: [] }
      - eval_time: 10m
        alertname: MusterWatchdogsDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No watchdog is up, so no deadline, retry or schedule fires.
              runbook: docs/runbook.md#musterwatchdogsdown

  - name: MusterWatchdogsDown, when the last target vanishes
    interval: 1m
    input_series:
      - series: up{job="muster-watchdog", instance="a"}
        values: 1x5 stale
    alert_rule_test:
      - { eval_time: 5m, alertname: MusterWatchdogsDown, exp_alerts: [] }
      - { eval_time: 7m, alertname: MusterWatchdogsDown, exp_alerts: [] }
      - eval_time: 10m
        alertname: MusterWatchdogsDown
        exp_alerts:
          - exp_labels: { severity: critical, job: muster-watchdog }
            exp_annotations:
              summary: No watchdog is up, so no deadline, retry or schedule fires.
              runbook: docs/runbook.md#musterwatchdogsdown

  - name: MusterReplicaDown, when it is one of Muster's
    interval: 1m
    input_series:
      - series: up{job="muster-gateway", instance="a"}
        values: 1x13 0x13
      - series: up{job="other", instance="b"}
        values: 0x27
    alert_rule_test:
      - { eval_time: 13m, alertname: MusterReplicaDown, exp_alerts: [] }
      - { eval_time: 23m, alertname: MusterReplicaDown, exp_alerts: [] }
      - eval_time: 26m
        alertname: MusterReplicaDown
        exp_alerts:
          - exp_labels: { severity: warning, job: muster-gateway, instance: a }
            exp_annotations:
              summary: muster-gateway at a does not answer.
              runbook: docs/runbook.md#musterreplicadown

  - name: MusterReplicaNotReady, when a check fails
    interval: 1m
    input_series:
      - series: muster_readiness_check_success{job="muster-watchdog", check="redis", instance="a"}
        values: 1x8 0x8
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterReplicaNotReady, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterReplicaNotReady, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterReplicaNotReady
        exp_alerts:
          - exp_labels: { severity: warning, job: muster-watchdog, check: redis, instance: a }
            exp_annotations:
              summary: muster-watchdog at a fails its redis check.
              runbook: docs/runbook.md#musterreplicanotready

  - name: MusterServerUnreachable, when all coordinators have lost it
    interval: 1m
    input_series:
      - series: muster_readiness_check_success{job="muster-coordinator", check="redis", instance="a"}
        values: 0x11
      - series: muster_readiness_check_success{job="muster-coordinator", check="redis", instance="b"}
        values: 1x5 0x5
    alert_rule_test:
      - { eval_time: 5m, alertname: MusterServerUnreachable, exp_alerts: [] }
      - { eval_time: 7m, alertname: MusterServerUnreachable, exp_alerts: [] }
      - eval_time: 10m
        alertname: MusterServerUnreachable
        exp_alerts:
          - exp_labels: { severity: critical, check: redis }
            exp_annotations:
              summary: No coordinator can use redis.
              runbook: docs/runbook.md#musterserverunreachable

  - name: MusterFleetUnreadable, when all coordinators fail
    interval: 1m
    input_series:
      - series: muster_fleet_reading_success{instance="a"}
        values: 0x17
      - series: muster_fleet_reading_success{instance="b"}
        values: 1x8 0x8
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterFleetUnreadable, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterFleetUnreadable, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterFleetUnreadable
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: No coordinator can read the fleet in time, so other alerts are blind.
              runbook: docs/runbook.md#musterfleetunreadable

  - name: MusterApiFailing, when the errors are the server's, and over 5%
    interval: 1m
    input_series:
      - series: muster_http_requests_total{status="200"}
        values: 0+80x31
      - series: muster_http_requests_total{status="429"}
        values: 0+20x31
      - series: muster_http_requests_total{status="503"}
        values: 0+4x15 70+10x15
    alert_rule_test:
      - { eval_time: 15m, alertname: MusterApiFailing, exp_alerts: [] }
      - { eval_time: 25m, alertname: MusterApiFailing, exp_alerts: [] }
      - eval_time: 30m
        alertname: MusterApiFailing
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: More than 5% of API requests end with a server error.
              runbook: docs/runbook.md#musterapifailing

  - name: MusterPatrolFailing, when passes keep failing though Redis is there
    interval: 1m
    input_series:
      - series: muster_watchdog_failures_total{patrol="archive"}
        values: 0+0x13 3+3x13
      - series: muster_watchdog_failures_total{patrol="leases"}
        values: 0 1x26
      - series: muster_readiness_check_success{job="muster-watchdog", check="redis"}
        values: 1x27
      - series: muster_watchdog_failures_total{namespace="without-redis", patrol="leases"}
        values: 0+3x27
      - series: muster_readiness_check_success{namespace="without-redis", job="muster-watchdog", check="redis"}
        values: 0x27
    alert_rule_test:
      - { eval_time: 13m, alertname: MusterPatrolFailing, exp_alerts: [] }
      - { eval_time: 23m, alertname: MusterPatrolFailing, exp_alerts: [] }
      - eval_time: 26m
        alertname: MusterPatrolFailing
        exp_alerts:
          - exp_labels: { severity: warning, patrol: archive }
            exp_annotations:
              summary: The archive patrol keeps failing.
              runbook: docs/runbook.md#musterpatrolfailing

  - name: MusterCommitsFailing, when failures go on
    interval: 1m
    input_series:
      - series: muster_commit_failures_total{instance="a"}
        values: 0+0x8 2+2x8
      - series: muster_commit_failures_total{instance="b"}
        values: 9x17
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterCommitsFailing, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterCommitsFailing, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterCommitsFailing
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Commits to Redis keep failing.
              runbook: docs/runbook.md#mustercommitsfailing

  - name: MusterCommitsSlow, when over 1% are slow
    interval: 1m
    input_series:
      - series: muster_commit_duration_seconds_bucket{le="0.5"}
        values: 0+995x15 15825+900x15
      - series: muster_commit_duration_seconds_bucket{le="1"}
        values: 0+1000x31
      - series: muster_commit_duration_seconds_bucket{le="+Inf"}
        values: 0+1000x31
    alert_rule_test:
      - { eval_time: 15m, alertname: MusterCommitsSlow, exp_alerts: [] }
      - { eval_time: 25m, alertname: MusterCommitsSlow, exp_alerts: [] }
      - eval_time: 30m
        alertname: MusterCommitsSlow
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: More than 1% of commits take over half a second.
              runbook: docs/runbook.md#mustercommitsslow

  - name: MusterRedisNotDurable, when a check fails
    interval: 1m
    input_series:
      - series: muster_redis_durability_check_success{check="fsync", instance="a"}
        values: 1x8 0x8
      - series: muster_redis_durability_check_success{check="fsync", instance="b"}
        values: 1x8 0x8
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterRedisNotDurable, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterRedisNotDurable, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterRedisNotDurable
        exp_alerts:
          - exp_labels: { severity: critical, check: fsync }
            exp_annotations:
              summary: Redis fails the fsync check, so accepted runs are at risk.
              runbook: docs/runbook.md#musterredisnotdurable

  - name: MusterRedisNearlyFull, when use is past 90% of the budget
    interval: 1m
    input_series:
      - series: muster_redis_memory_used_bytes{instance="a"}
        values: 89x8 91x8
      - series: muster_redis_memory_used_bytes{instance="b"}
        values: 89x8 91x8
      - series: muster_redis_memory_budget_bytes{instance="a"}
        values: 100x17
      - series: muster_redis_memory_budget_bytes{instance="b"}
        values: 100x17
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterRedisNearlyFull, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterRedisNearlyFull, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterRedisNearlyFull
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Redis is near the size at which all new runs are refused.
              runbook: docs/runbook.md#musterredisnearlyfull

  - name: MusterNamespaceNearlyFull, when use is past 90% of the budget
    interval: 1m
    input_series:
      - series: muster_namespace_bytes{muster_namespace="shop", instance="a"}
        values: 89x18 91x18
      - series: muster_namespace_bytes{muster_namespace="shop", instance="b"}
        values: 89x18 91x18
      - series: muster_namespace_budget_bytes{muster_namespace="shop", instance="a"}
        values: 100x37
      - series: muster_namespace_budget_bytes{muster_namespace="shop", instance="b"}
        values: 100x37
    alert_rule_test:
      - { eval_time: 18m, alertname: MusterNamespaceNearlyFull, exp_alerts: [] }
      - { eval_time: 33m, alertname: MusterNamespaceNearlyFull, exp_alerts: [] }
      - eval_time: 36m
        alertname: MusterNamespaceNearlyFull
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop }
            exp_annotations:
              summary: shop has used over 90% of its byte budget.
              runbook: docs/runbook.md#musternamespacenearlyfull

  - name: MusterArchiveBehind, when many wait, though some are copied
    interval: 1m
    input_series:
      - series: muster_unarchived_runs{muster_namespace="shop", status="waiting", instance="a"}
        values: 999x22 1000x22
      - series: muster_unarchived_runs{muster_namespace="shop", status="waiting", instance="b"}
        values: 999x22 1000x22
      - series: muster_watchdog_actions_total{patrol="archive"}
        values: 0+50x45
    alert_rule_test:
      - { eval_time: 22m, alertname: MusterArchiveBehind, exp_alerts: [] }
      - { eval_time: 37m, alertname: MusterArchiveBehind, exp_alerts: [] }
      - eval_time: 44m
        alertname: MusterArchiveBehind
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop }
            exp_annotations:
              summary: Closed runs of shop are not reaching the archive fast enough.
              runbook: docs/runbook.md#musterarchivebehind

  - name: MusterArchiveBehind, when a few wait, and no watchdog copies any
    interval: 1m
    input_series:
      - series: muster_unarchived_runs{muster_namespace="shop", status="waiting"}
        values: 3x45
      - series: muster_unarchived_runs{muster_namespace="idle", status="waiting"}
        values: 0x45
      - series: muster_watchdog_actions_total{patrol="archive", instance="a"}
        values: 0+50x22 1100+0x22
      - series: muster_watchdog_actions_total{patrol="archive", instance="b"}
        values: 0+0x45
    alert_rule_test:
      - { eval_time: 22m, alertname: MusterArchiveBehind, exp_alerts: [] }
      - { eval_time: 37m, alertname: MusterArchiveBehind, exp_alerts: [] }
      - eval_time: 44m
        alertname: MusterArchiveBehind
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop }
            exp_annotations:
              summary: Closed runs of shop are not reaching the archive fast enough.
              runbook: docs/runbook.md#musterarchivebehind

  - name: MusterRunsSetAside, when a run is set aside
    interval: 1m
    input_series:
      - series: muster_unarchived_runs{muster_namespace="shop", status="set-aside"}
        values: 0x18 1x18
      - series: muster_unarchived_runs{muster_namespace="shop", status="waiting"}
        values: 5x37
    alert_rule_test:
      - { eval_time: 18m, alertname: MusterRunsSetAside, exp_alerts: [] }
      - { eval_time: 33m, alertname: MusterRunsSetAside, exp_alerts: [] }
      - eval_time: 36m
        alertname: MusterRunsSetAside
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop }
            exp_annotations:
              summary: The archive cannot take some runs of shop.
              runbook: docs/runbook.md#musterrunssetaside

  - name: MusterMasterKeyMissing, when the first miss comes
    interval: 1m
    input_series:
      - series: muster_master_key_misses_total{instance="a"}
        values: 0x3 1x3
    alert_rule_test:
      - { eval_time: 3m, alertname: MusterMasterKeyMissing, exp_alerts: [] }
      - eval_time: 6m
        alertname: MusterMasterKeyMissing
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: The coordinator at a lacks the key of a private run.
              runbook: docs/runbook.md#mustermasterkeymissing

  - name: MusterAuditRepaired, when the first repair comes
    interval: 1m
    input_series:
      - series: muster_watchdog_repairs_total{instance="a"}
        values: 0x3 1x3
      - series: muster_watchdog_repairs_total{instance="b"}
        values: 4x7
    alert_rule_test:
      - { eval_time: 3m, alertname: MusterAuditRepaired, exp_alerts: [] }
      - eval_time: 6m
        alertname: MusterAuditRepaired
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The audit repaired a slot, a timer or an index.
              runbook: docs/runbook.md#musterauditrepaired

  - name: MusterTimersLate, when a timer is over 30 s late
    interval: 1m
    input_series:
      - series: muster_overdue_seconds{muster_namespace="shop", queue="timers", instance="a"}
        values: 29x5 31x5
      - series: muster_overdue_seconds{muster_namespace="shop", queue="timers", instance="b"}
        values: 29x5 31x5
      - series: muster_overdue_seconds{muster_namespace="shop", queue="outbox"}
        values: 99x11
    alert_rule_test:
      - { eval_time: 5m, alertname: MusterTimersLate, exp_alerts: [] }
      - { eval_time: 7m, alertname: MusterTimersLate, exp_alerts: [] }
      - eval_time: 10m
        alertname: MusterTimersLate
        exp_alerts:
          - exp_labels: { severity: critical, muster_namespace: shop }
            exp_annotations:
              summary: Deadlines in shop are not being acted on.
              runbook: docs/runbook.md#mustertimerslate

  - name: MusterOutboxLate, when a message goes unclaimed
    interval: 1m
    input_series:
      - series: muster_overdue_seconds{muster_namespace="shop", queue="outbox", instance="a"}
        values: 29x8 31x8
      - series: muster_overdue_seconds{muster_namespace="shop", queue="outbox", instance="b"}
        values: 29x8 31x8
      - series: muster_overdue_seconds{muster_namespace="shop", queue="timers"}
        values: 99x17
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterOutboxLate, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterOutboxLate, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterOutboxLate
        exp_alerts:
          - exp_labels: { severity: critical, muster_namespace: shop }
            exp_annotations:
              summary: Messages that shop has committed are not being sent.
              runbook: docs/runbook.md#musteroutboxlate

  - name: MusterOutboxLate, when sending keeps failing
    interval: 1m
    input_series:
      - series: muster_outbox_failures_total{muster_namespace="shop"}
        values: 0+0x8 20+20x8
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterOutboxLate, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterOutboxLate, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterOutboxLate
        exp_alerts:
          - exp_labels: { severity: critical, muster_namespace: shop }
            exp_annotations:
              summary: Messages that shop has committed are not being sent.
              runbook: docs/runbook.md#musteroutboxlate

  - name: MusterOpenRunsNearCeiling, when use is past 80% of the ceiling
    interval: 1m
    input_series:
      - series: muster_open_runs{muster_namespace="shop", instance="a"}
        values: 80x18 81x18
      - series: muster_open_runs{muster_namespace="shop", instance="b"}
        values: 80x18 81x18
      - series: muster_open_runs_ceiling{muster_namespace="shop", instance="a"}
        values: 100x37
      - series: muster_open_runs_ceiling{muster_namespace="shop", instance="b"}
        values: 100x37
    alert_rule_test:
      - { eval_time: 18m, alertname: MusterOpenRunsNearCeiling, exp_alerts: [] }
      - { eval_time: 33m, alertname: MusterOpenRunsNearCeiling, exp_alerts: [] }
      - eval_time: 36m
        alertname: MusterOpenRunsNearCeiling
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop }
            exp_annotations:
              summary: shop has over 80% of the open runs that it may have.
              runbook: docs/runbook.md#musteropenrunsnearceiling

  - name: MusterRunsRefused, when refusals go on
    interval: 1m
    input_series:
      - series: muster_runs_refused_total{muster_namespace="shop", limit="bytes"}
        values: 0+0x13 1+1x13
    alert_rule_test:
      - { eval_time: 13m, alertname: MusterRunsRefused, exp_alerts: [] }
      - { eval_time: 23m, alertname: MusterRunsRefused, exp_alerts: [] }
      - eval_time: 26m
        alertname: MusterRunsRefused
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop, limit: bytes }
            exp_annotations:
              summary: shop keeps refusing runs at its bytes limit.
              runbook: docs/runbook.md#musterrunsrefused

  - name: MusterRunsFailing, when they are both many and a large share
    interval: 1m
    input_series:
      - series: muster_runs_closed_total{muster_namespace="shop", workflow="order", state="failed"}
        values: 0+2x15 50+20x15
      - series: muster_runs_closed_total{muster_namespace="shop", workflow="order", state="completed"}
        values: 0+20x15 302+2x15
      - series: muster_runs_closed_total{muster_namespace="shop", workflow="rare", state="failed"}
        values: 0x15 1x15
    alert_rule_test:
      - { eval_time: 15m, alertname: MusterRunsFailing, exp_alerts: [] }
      - { eval_time: 20m, alertname: MusterRunsFailing, exp_alerts: [] }
      - eval_time: 30m
        alertname: MusterRunsFailing
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop, workflow: order }
            exp_annotations:
              summary: Over a quarter of the runs of order in shop fail.
              runbook: docs/runbook.md#musterrunsfailing

  - name: MusterMessagesParked, when one is parked
    interval: 1m
    input_series:
      - series: muster_parked_messages{instance="a"}
        values: 0x8 1x8
      - series: muster_parked_messages{instance="b"}
        values: 0x8 1x8
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterMessagesParked, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterMessagesParked, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterMessagesParked
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Parked messages wait for an operator.
              runbook: docs/runbook.md#mustermessagesparked

  - name: MusterReviewsWaiting, when one is over four hours old
    interval: 1m
    input_series:
      - series: muster_oldest_review_age_seconds{muster_namespace="shop", instance="a"}
        values: 14400x8 14401x8
      - series: muster_oldest_review_age_seconds{muster_namespace="shop", instance="b"}
        values: 14400x8 14401x8
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterReviewsWaiting, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterReviewsWaiting, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterReviewsWaiting
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop }
            exp_annotations:
              summary: A review in shop has waited for over four hours.
              runbook: docs/runbook.md#musterreviewswaiting

  - name: MusterWebhooksFailing, when failures go on
    interval: 1m
    input_series:
      - series: muster_webhook_deliveries_total{muster_namespace="shop", outcome="failed"}
        values: 0+0x33 1+1x33
      - series: muster_webhook_deliveries_total{muster_namespace="shop", outcome="delivered"}
        values: 0+9x67
    alert_rule_test:
      - { eval_time: 33m, alertname: MusterWebhooksFailing, exp_alerts: [] }
      - { eval_time: 63m, alertname: MusterWebhooksFailing, exp_alerts: [] }
      - eval_time: 66m
        alertname: MusterWebhooksFailing
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop }
            exp_annotations:
              summary: Calls to a webhook of shop keep failing.
              runbook: docs/runbook.md#musterwebhooksfailing

  - name: MusterExportsDropped, when the first run is dropped
    interval: 1m
    input_series:
      - series: muster_export_dropped_runs_total{sink="otlp"}
        values: 0x3 1x3
    alert_rule_test:
      - { eval_time: 3m, alertname: MusterExportsDropped, exp_alerts: [] }
      - eval_time: 6m
        alertname: MusterExportsDropped
        exp_alerts:
          - exp_labels: { severity: warning, sink: otlp }
            exp_annotations:
              summary: Closed runs were never sent to the otlp receiver.
              runbook: docs/runbook.md#musterexportsdropped

  - name: MusterAgentUnserved, when an agent with work has neither a consumer nor a running task
    interval: 1m
    input_series:
      - series: muster_agent_tasks_backlog{muster_namespace="shop", agent="draft"}
        values: 3x17
      - series: muster_agent_consumers{muster_namespace="shop", agent="draft"}
        values: 1x8 0x8
      - series: muster_agent_tasks_running{muster_namespace="shop", agent="draft"}
        values: 0x17
      - series: muster_agent_tasks_backlog{muster_namespace="shop", agent="idle"}
        values: 0x17
      - series: muster_agent_consumers{muster_namespace="shop", agent="idle"}
        values: 0x17
      - series: muster_agent_tasks_running{muster_namespace="shop", agent="idle"}
        values: 0x17
      - series: muster_agent_tasks_backlog{muster_namespace="shop", agent="saturated"}
        values: 9x17
      - series: muster_agent_consumers{muster_namespace="shop", agent="saturated"}
        values: 0x17
      - series: muster_agent_tasks_running{muster_namespace="shop", agent="saturated"}
        values: 4x17
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterAgentUnserved, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterAgentUnserved, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterAgentUnserved
        exp_alerts:
          - exp_labels: { severity: critical, muster_namespace: shop, agent: draft }
            exp_annotations:
              summary: draft in shop has work, and no instance to take it.
              runbook: docs/runbook.md#musteragentunserved

  - name: MusterBacklogNotServed, when a served agent never catches up
    interval: 1m
    input_series:
      - series: muster_agent_tasks_backlog{muster_namespace="shop", agent="draft"}
        values: 5x20 0 5x10 0 5x33
      - series: muster_agent_consumers{muster_namespace="shop", agent="draft"}
        values: 0x67
      - series: muster_agent_tasks_running{muster_namespace="shop", agent="draft"}
        values: 4x67
      - series: muster_agent_tasks_backlog{muster_namespace="shop", agent="unserved"}
        values: 5x67
      - series: muster_agent_consumers{muster_namespace="shop", agent="unserved"}
        values: 0x67
      - series: muster_agent_tasks_running{muster_namespace="shop", agent="unserved"}
        values: 0x67
      - series: muster_agent_tasks_demand{muster_namespace="shop", agent="draft"}
        values: 9x20 4 9x10 4 9x33
      - series: muster_agent_slots{muster_namespace="shop", agent="draft"}
        values: 4x67
      - series: muster_agent_tasks_demand{muster_namespace="shop", agent="unserved"}
        values: 5x67
      - series: muster_agent_slots{muster_namespace="shop", agent="unserved"}
        values: 0x67
      - series: muster_agent_tasks_backlog{muster_namespace="shop", agent="keeping-up"}
        values: 8x67
      - series: muster_agent_consumers{muster_namespace="shop", agent="keeping-up"}
        values: 1x67
      - series: muster_agent_tasks_running{muster_namespace="shop", agent="keeping-up"}
        values: 42x67
      - series: muster_agent_tasks_demand{muster_namespace="shop", agent="keeping-up"}
        values: 50x67
      - series: muster_agent_slots{muster_namespace="shop", agent="keeping-up"}
        values: 50x67
    alert_rule_test:
      - { eval_time: 33m, alertname: MusterBacklogNotServed, exp_alerts: [] }
      - { eval_time: 63m, alertname: MusterBacklogNotServed, exp_alerts: [] }
      - eval_time: 66m
        alertname: MusterBacklogNotServed
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop, agent: draft }
            exp_annotations:
              summary: Tasks for draft in shop have been waiting for a free instance for half an hour.
              runbook: docs/runbook.md#musterbacklognotserved

  - name: MusterBreakerOpen, when it stays other than closed
    interval: 1m
    input_series:
      - series: muster_agent_breaker_state{muster_namespace="shop", agent="draft", state="closed", instance="a"}
        values: 1x8 0x8
      - series: muster_agent_breaker_state{muster_namespace="shop", agent="draft", state="closed", instance="b"}
        values: 1x8 0x8
      - series: muster_agent_breaker_state{muster_namespace="shop", agent="draft", state="open"}
        values: 0x17
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterBreakerOpen, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterBreakerOpen, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterBreakerOpen
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop, agent: draft }
            exp_annotations:
              summary: The breaker of draft in shop does not close.
              runbook: docs/runbook.md#musterbreakeropen

  - name: MusterBoundaryTripped, when it is tripped
    interval: 1m
    input_series:
      - series: muster_boundary_tripped{muster_namespace="shop", boundary="billing", instance="a"}
        values: 0x8 1x8
      - series: muster_boundary_tripped{muster_namespace="shop", boundary="billing", instance="b"}
        values: 0x8 1x8
    alert_rule_test:
      - { eval_time: 8m, alertname: MusterBoundaryTripped, exp_alerts: [] }
      - { eval_time: 13m, alertname: MusterBoundaryTripped, exp_alerts: [] }
      - eval_time: 16m
        alertname: MusterBoundaryTripped
        exp_alerts:
          - exp_labels: { severity: critical, muster_namespace: shop, boundary: billing }
            exp_annotations:
              summary: The boundary billing in shop is stopping its agents.
              runbook: docs/runbook.md#musterboundarytripped

  - name: MusterDriftFound, when the first drift is found
    interval: 1m
    input_series:
      - series: muster_drifts_total{muster_namespace="shop", agent="draft", where="run"}
        values: 0x3 1x3
    alert_rule_test:
      - { eval_time: 3m, alertname: MusterDriftFound, exp_alerts: [] }
      - eval_time: 6m
        alertname: MusterDriftFound
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop, agent: draft }
            exp_annotations:
              summary: draft in shop has drifted from the world model that it should hold.
              runbook: docs/runbook.md#musterdriftfound

  - name: MusterClockSkewed, when the first skew is found
    interval: 1m
    input_series:
      - series: muster_clock_skew_detections_total{muster_namespace="shop", agent="draft"}
        values: 0x3 1x3
    alert_rule_test:
      - { eval_time: 3m, alertname: MusterClockSkewed, exp_alerts: [] }
      - eval_time: 6m
        alertname: MusterClockSkewed
        exp_alerts:
          - exp_labels: { severity: warning, muster_namespace: shop, agent: draft }
            exp_annotations:
              summary: An instance of draft in shop has a clock that runs ahead.
              runbook: docs/runbook.md#musterclockskewed
