# For `promtool test rules`: each alert fires for a server in trouble, and none for a sound one.
rule_files: [../../docker/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="proofhouse", instance="bad"}', values: 0x30 }
      - { series: 'up{job="proofhouse", instance="good"}', values: 1x30 }
      - { series: 'proofhouse_ready{instance="bad"}', values: 0x30 }
      - { series: 'proofhouse_ready{instance="good"}', values: 1x30 }
      - { series: 'proofhouse_jobs_total{instance="bad", outcome="done"}', values: 0+90x30 }
      - { series: 'proofhouse_jobs_total{instance="bad", outcome="expired"}', values: 0+9x30 }
      - { series: 'proofhouse_jobs_total{instance="bad", outcome="failed"}', values: 0+1x30 }
      - { series: 'proofhouse_jobs_total{instance="good", outcome="done"}', values: 0+99x30 }
      - { series: 'proofhouse_jobs_total{instance="good", outcome="late"}', values: 0+1x30 }
      - { series: 'proofhouse_jobs_total{instance="good", outcome="failed"}', values: 3x30 }
      - { series: 'proofhouse_oldest_job_seconds{instance="bad"}', values: 0+60x30 }
      - { series: 'proofhouse_oldest_job_seconds{instance="good"}', values: 20x30 }
      - { series: 'proofhouse_verdict_seconds_bucket{instance="bad", le="1"}', values: 0+100x30 }
      - { series: 'proofhouse_verdict_seconds_bucket{instance="bad", le="+Inf"}', values: 0+100x30 }
      - { series: 'proofhouse_verdict_seconds_bucket{instance="good", le="0.01"}', values: 0+100x30 }
      - { series: 'proofhouse_verdict_seconds_bucket{instance="good", le="+Inf"}', values: 0+100x30 }
      - { series: 'proofhouse_verdicts_total{instance="bad", outcome="refused"}', values: 0+100x30 }
      - { series: 'proofhouse_verdicts_total{instance="good", outcome="refused"}', values: 0+1x30 }
      - { series: 'proofhouse_verdicts_total{instance="good", outcome="valid"}', values: 0+999x30 }
      - { series: 'proofhouse_worker_flagged{instance="bad", worker="a"}', values: 1x30 }
      - { series: 'proofhouse_worker_flagged{instance="good", worker="b"}', values: 0x30 }
      - { series: 'proofhouse_device_faults_total{instance="bad", device="cuda:0"}', values: 0+1x30 }
      - { series: 'proofhouse_device_faults_total{instance="good", device="cuda:0"}', values: 2x30 }
      - { series: 'proofhouse_disk_free_bytes{instance="bad"}', values: 9e9-1e8x30 }
      - { series: 'proofhouse_disk_free_bytes{instance="good"}', values: 9e9x30 }
      - { series: 'proofhouse_certificate_expiry_seconds{instance="bad"}', values: 86400x30 }
      - { series: 'proofhouse_certificate_expiry_seconds{instance="good"}', values: 9e6x30 }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: '{instance="bad"}', value: 11 }]
