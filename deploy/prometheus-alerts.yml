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
        expr: holdfast_agents{state=~"unreachable|recovered"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} agents are {{ $labels.state }}."
          description: "holdfast agents lists them first."

      - alert: HoldfastTasksLost
        expr: increase(holdfast_tasks_ended_total{state="lost"}[10m]) > 10
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanize }} tasks were lost in ten minutes."
          description: "holdfast tasks --state=lost lists them."
