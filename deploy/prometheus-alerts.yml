# For Prometheus, which scrapes /metrics on every master. With several clusters, give HoldfastNoLeader a label of each.
groups:
  - name: holdfast
    rules:
      - alert: HoldfastNoLeader
        expr: absent(holdfast_elected == 1)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "No master leads."
          description: "Tasks run on, but nothing is launched or reported. Read the masters' logs."

      - alert: HoldfastStandbyBehind
        expr: holdfast_registry_recovered == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has not copied the registry."
          description: "It cannot take over. Its log says why."

      - alert: HoldfastImportStale
        expr: holdfast_import_age_seconds > 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} does not keep up with the Mesos leader."
          description: "If it were elected now, it would lack the latest settings. Its log says why."

      - alert: HoldfastRemovalStuck
        expr: holdfast_removal_oldest_age_seconds > 900
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "A removal has waited for {{ $value | humanizeDuration }}."
          description: "holdfast removals names the agent and the way out."

      - alert: HoldfastBooksWrong
        expr: holdfast_unaccounted_releases_total > 0
        labels:
          severity: critical
        annotations:
          summary: "Resources were released that the books did not hold."
          description: "This is a fault in Holdfast. The log names the resources, and a restart rebuilds the books."

      - alert: HoldfastSlowCommits
        expr: histogram_quantile(0.99, rate(holdfast_registry_commit_duration_seconds_bucket[5m])) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Commits take over a second."
          description: "Everything waits for the disk and for ZooKeeper. At 60 s the master stops."

      - alert: HoldfastOffersLate
        expr: histogram_quantile(0.99, rate(holdfast_allocation_wait_seconds_bucket[5m])) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Free resources wait over a second to be offered."
          description: "The master is short of processor time."

      - alert: HoldfastAgentsAway
        expr: sum without (service) (holdfast_agents_by_service{state=~"unreachable|recovered", service!~"drained|maintenance"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} agents are {{ $labels.state }}."
          description: "They are neither drained nor in maintenance. holdfast agents lists them first."

      - alert: HoldfastTasksLost
        expr: increase(holdfast_tasks_lost_total{planned="false"}[10m]) > 10
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanize }} tasks were lost in ten minutes."
          description: "holdfast tasks --state=lost lists them."

      - alert: HoldfastTasksUnhealthy
        expr: holdfast_checked_tasks{health="unhealthy"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} tasks fail their health checks."
          description: "holdfast status names them."

      # The total stands in where frameworks' own metrics are off, or hidden by ACLs.
      - alert: HoldfastOffersOverdue
        expr: holdfast_framework_overdue_offers > 0 or on (job, instance) holdfast_overdue_offers > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.framework_name "A framework" }} sits on {{ $value }} offers.'
          description: "No other framework can have those resources. Restart its scheduler, or set --offer_timeout."

      - alert: HoldfastWrongSecrets
        expr: increase(holdfast_authentication_failures_total[10m]) > 20
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanize }} attempts to authenticate failed in ten minutes."
          description: "The log of {{ $labels.instance }} has their addresses."
