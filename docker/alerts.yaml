# Prometheus alert rules, for a scrape job that is named proofhouse.
groups:
  - name: proofhouse
    rules:
      - alert: ProofhouseDown
        expr: up{job="proofhouse"} == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} does not answer" }

      - alert: ProofhouseNotReady
        expr: proofhouse_ready == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot prove jobs; /readyz says why" }

      - alert: ProofhouseMissesDeadlines
        expr: |
          sum by (instance) (rate(proofhouse_jobs_total{outcome=~"late|expired"}[10m]))
            / sum by (instance) (rate(proofhouse_jobs_total[10m])) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Over 5% of the jobs on {{ $labels.instance }} are late or expire" }

      - alert: ProofhouseJobsFail
        expr: increase(proofhouse_jobs_total{outcome="failed"}[10m]) > 0
        labels: { severity: warning }
        annotations: { summary: "Jobs have failed on {{ $labels.instance }}; proofhouse job list shows them" }

      - alert: ProofhouseJobsWait
        expr: proofhouse_oldest_job_seconds > 900
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A job has waited for over 15 minutes on {{ $labels.instance }}" }

      - alert: ProofhouseVerdictsSlow
        expr: histogram_quantile(0.99, rate(proofhouse_verdict_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "One request in a hundred takes over 250 ms on {{ $labels.instance }}" }

      - alert: ProofhouseVerdictsRefused
        expr: |
          sum by (instance) (rate(proofhouse_verdicts_total{outcome="refused"}[5m]))
            / sum by (instance) (rate(proofhouse_verdicts_total[5m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} refuses over 1% of checks" }

      - alert: ProofhouseWorkerFlagged
        expr: proofhouse_worker_flagged == 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Worker {{ $labels.worker }} keeps failing or falling behind" }

      - alert: ProofhouseDeviceFaults
        expr: proofhouse_device_quarantined == 1 or increase(proofhouse_device_faults_total[30m]) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.device }} on {{ $labels.instance }} has faulted" }

      - alert: ProofhouseDiskFills
        expr: proofhouse_disk_free_bytes < 2^30 or predict_linear(proofhouse_disk_free_bytes[1h], 6 * 3600) < 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The disk of {{ $labels.instance }} is nearly full, or will be within six hours" }

      - alert: ProofhouseCertificateExpires
        expr: proofhouse_certificate_expiry_seconds - time() < 30 * 86400
        labels: { severity: warning }
        annotations: { summary: "The certificate of {{ $labels.instance }} expires within 30 days; proofhouse certify renews it" }
