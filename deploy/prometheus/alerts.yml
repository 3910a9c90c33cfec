# Each alert has an entry in docs/runbook.md, and cases in alerts.test.yml.
#
# `muster_namespace` is Muster's own. `namespace` is the one that Kubernetes gives a target: grouping by it keeps
# two fleets in one Prometheus apart, and does nothing where there is no such label.
groups:
  - name: muster-services
    rules:
      - alert: MusterCoordinatorsDown
        expr: |
          max by (namespace) (up{job="muster-coordinator"}) == 0 or absent(up{job="muster-coordinator"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No coordinator is up, so no run starts or moves.
          runbook: docs/runbook.md#mustercoordinatorsdown

      - alert: MusterWatchdogsDown
        expr: |
          max by (namespace) (up{job="muster-watchdog"}) == 0 or absent(up{job="muster-watchdog"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No watchdog is up, so no deadline, retry or schedule fires.
          runbook: docs/runbook.md#musterwatchdogsdown

      - alert: MusterReplicaDown
        expr: |
          up{job=~"muster-(coordinator|gateway|watchdog)"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.job }} at {{ $labels.instance }} does not answer.'
          runbook: docs/runbook.md#musterreplicadown

      - alert: MusterReplicaNotReady
        expr: |
          muster_readiness_check_success == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.job }} at {{ $labels.instance }} fails its {{ $labels.check }} check.'
          runbook: docs/runbook.md#musterreplicanotready

      - alert: MusterServerUnreachable
        expr: |
          max by (namespace, check) (muster_readiness_check_success{job="muster-coordinator", check=~"redis|rabbitmq"}) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No coordinator can use {{ $labels.check }}.
          runbook: docs/runbook.md#musterserverunreachable

      - alert: MusterFleetUnreadable
        expr: |
          max by (namespace) (muster_fleet_reading_success) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No coordinator can read the fleet in time, so other alerts are blind.
          runbook: docs/runbook.md#musterfleetunreadable

      - alert: MusterApiFailing
        expr: |
          sum by (namespace) (rate(muster_http_requests_total{status=~"5.."}[5m]))
            / sum by (namespace) (rate(muster_http_requests_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than 5% of API requests end with a server error.
          runbook: docs/runbook.md#musterapifailing

      - alert: MusterPatrolFailing
        # Without Redis every patrol fails, and other alerts name the cause.
        expr: |
          sum by (namespace, patrol) (increase(muster_watchdog_failures_total[5m])) > 0
            unless on (namespace) muster_readiness_check_success{job="muster-watchdog", check="redis"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.patrol }} patrol keeps failing.
          runbook: docs/runbook.md#musterpatrolfailing

  - name: muster-storage
    rules:
      - alert: MusterCommitsFailing
        expr: |
          sum by (namespace) (increase(muster_commit_failures_total[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Commits to Redis keep failing.
          runbook: docs/runbook.md#mustercommitsfailing

      - alert: MusterCommitsSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, le) (rate(muster_commit_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than 1% of commits take over half a second.
          runbook: docs/runbook.md#mustercommitsslow

      - alert: MusterRedisNotDurable
        expr: |
          min by (namespace, check) (muster_redis_durability_check_success) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Redis fails the {{ $labels.check }} check, so accepted runs are at risk.
          runbook: docs/runbook.md#musterredisnotdurable

      - alert: MusterRedisNearlyFull
        expr: |
          max by (namespace) (muster_redis_memory_used_bytes / muster_redis_memory_budget_bytes) > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Redis is near the size at which all new runs are refused.
          runbook: docs/runbook.md#musterredisnearlyfull

      - alert: MusterNamespaceNearlyFull
        expr: |
          max by (namespace, muster_namespace) (muster_namespace_bytes / muster_namespace_budget_bytes) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.muster_namespace }} has used over 90% of its byte budget.'
          runbook: docs/runbook.md#musternamespacenearlyfull

      - alert: MusterArchiveBehind
        # A busy fleet always has a few runs on their way, so it takes many, or none being copied.
        expr: |
          max by (namespace, muster_namespace) (muster_unarchived_runs{status="waiting"}) >= 1000
            or max by (namespace, muster_namespace) (muster_unarchived_runs{status="waiting"}) > 0
              unless on (namespace) increase(muster_watchdog_actions_total{patrol="archive"}[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Closed runs of {{ $labels.muster_namespace }} are not reaching the archive fast enough.
          runbook: docs/runbook.md#musterarchivebehind

      - alert: MusterRunsSetAside
        expr: |
          max by (namespace, muster_namespace) (muster_unarchived_runs{status="set-aside"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The archive cannot take some runs of {{ $labels.muster_namespace }}.
          runbook: docs/runbook.md#musterrunssetaside

      - alert: MusterMasterKeyMissing
        expr: |
          sum by (namespace, instance) (increase(muster_master_key_misses_total[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: The coordinator at {{ $labels.instance }} lacks the key of a private run.
          runbook: docs/runbook.md#mustermasterkeymissing

      - alert: MusterAuditRepaired
        expr: |
          sum by (namespace) (increase(muster_watchdog_repairs_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: The audit repaired a slot, a timer or an index.
          runbook: docs/runbook.md#musterauditrepaired

  - name: muster-work
    rules:
      - alert: MusterTimersLate
        expr: |
          max by (namespace, muster_namespace) (muster_overdue_seconds{queue=~"timers|leases|gates"}) > 30
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Deadlines in {{ $labels.muster_namespace }} are not being acted on.
          runbook: docs/runbook.md#mustertimerslate

      - alert: MusterOutboxLate
        expr: |
          max by (namespace, muster_namespace) (muster_overdue_seconds{queue="outbox"}) > 30
            or sum by (namespace, muster_namespace) (increase(muster_outbox_failures_total[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Messages that {{ $labels.muster_namespace }} has committed are not being sent.
          runbook: docs/runbook.md#musteroutboxlate

      - alert: MusterOpenRunsNearCeiling
        expr: |
          max by (namespace, muster_namespace) (muster_open_runs / muster_open_runs_ceiling) > 0.8
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.muster_namespace }} has over 80% of the open runs that it may have.'
          runbook: docs/runbook.md#musteropenrunsnearceiling

      - alert: MusterRunsRefused
        expr: |
          sum by (namespace, muster_namespace, limit) (increase(muster_runs_refused_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.muster_namespace }} keeps refusing runs at its {{ $labels.limit }} limit.'
          runbook: docs/runbook.md#musterrunsrefused

      - alert: MusterRunsFailing
        expr: |
          sum by (namespace, muster_namespace, workflow) (increase(muster_runs_closed_total{state="failed"}[30m])) >= 5
            and sum by (namespace, muster_namespace, workflow) (increase(muster_runs_closed_total{state="failed"}[30m]))
              / sum by (namespace, muster_namespace, workflow) (increase(muster_runs_closed_total[30m])) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Over a quarter of the runs of {{ $labels.workflow }} in {{ $labels.muster_namespace }} fail.
          runbook: docs/runbook.md#musterrunsfailing

      - alert: MusterMessagesParked
        expr: |
          max by (namespace) (muster_parked_messages) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Parked messages wait for an operator.
          runbook: docs/runbook.md#mustermessagesparked

      - alert: MusterReviewsWaiting
        expr: |
          max by (namespace, muster_namespace) (muster_oldest_review_age_seconds) > 4 * 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A review in {{ $labels.muster_namespace }} has waited for over four hours.
          runbook: docs/runbook.md#musterreviewswaiting

      - alert: MusterWebhooksFailing
        expr: |
          sum by (namespace, muster_namespace) (increase(muster_webhook_deliveries_total{outcome="failed"}[15m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Calls to a webhook of {{ $labels.muster_namespace }} keep failing.
          runbook: docs/runbook.md#musterwebhooksfailing

      - alert: MusterExportsDropped
        expr: |
          sum by (namespace, sink) (increase(muster_export_dropped_runs_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: Closed runs were never sent to the {{ $labels.sink }} receiver.
          runbook: docs/runbook.md#musterexportsdropped

  - name: muster-agents
    rules:
      - alert: MusterAgentUnserved
        # An instance whose slots are all busy stops consuming, so the want of a consumer alone says nothing.
        expr: |
          max by (namespace, muster_namespace, agent) (muster_agent_tasks_backlog) > 0
            and max by (namespace, muster_namespace, agent) (muster_agent_consumers + muster_agent_tasks_running) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.agent }} in {{ $labels.muster_namespace }} has work, and no instance to take it.'
          runbook: docs/runbook.md#musteragentunserved

      - alert: MusterBacklogNotServed
        # A busy agent always has a few tasks on their way to a free slot, so it takes more tasks than slots.
        expr: |
          max by (namespace, muster_namespace, agent) (muster_agent_tasks_backlog) > 0
            and max by (namespace, muster_namespace, agent) (muster_agent_tasks_demand - muster_agent_slots) > 0
            and max by (namespace, muster_namespace, agent) (muster_agent_consumers + muster_agent_tasks_running) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Tasks for {{ $labels.agent }} in {{ $labels.muster_namespace }} have been waiting for a free instance for half an hour.
          runbook: docs/runbook.md#musterbacklognotserved

      - alert: MusterBreakerOpen
        # One that does not close goes back and forth between open and half-open.
        expr: |
          max by (namespace, muster_namespace, agent) (muster_agent_breaker_state{state="closed"}) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The breaker of {{ $labels.agent }} in {{ $labels.muster_namespace }} does not close.
          runbook: docs/runbook.md#musterbreakeropen

      - alert: MusterBoundaryTripped
        expr: |
          max by (namespace, muster_namespace, boundary) (muster_boundary_tripped) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The boundary {{ $labels.boundary }} in {{ $labels.muster_namespace }} is stopping its agents.
          runbook: docs/runbook.md#musterboundarytripped

      - alert: MusterDriftFound
        expr: |
          sum by (namespace, muster_namespace, agent) (increase(muster_drifts_total[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.agent }} in {{ $labels.muster_namespace }} has drifted from the world model that it should hold.'
          runbook: docs/runbook.md#musterdriftfound

      - alert: MusterClockSkewed
        expr: |
          sum by (namespace, muster_namespace, agent) (increase(muster_clock_skew_detections_total[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: An instance of {{ $labels.agent }} in {{ $labels.muster_namespace }} has a clock that runs ahead.
          runbook: docs/runbook.md#musterclockskewed
