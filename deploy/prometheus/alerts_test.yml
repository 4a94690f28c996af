# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy, healthy server raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="phraseattn", instance="a"}', values: 1x40}
      - {series: 'phraseattn_ready{instance="a"}', values: 1x40}
      - {series: 'phraseattn_live{instance="a"}', values: 1x40}
      - {series: 'process_start_time_seconds{job="phraseattn", instance="a"}', values: 5x20 1260x19}
      - {series: 'phraseattn_http_requests_total{route="/translate", status="200"}', values: 0+1000x40}
      - {series: 'phraseattn_http_requests_total{route="/translate", status="422"}', values: 0+500x40}
      - {series: 'phraseattn_http_requests_total{route="/translate", status="500"}', values: 0+5x40}
      - {series: 'phraseattn_http_requests_total{route="/translate", status="503"}', values: 0+40x40}
      - {series: 'phraseattn_refusals_total{reason="queue_full"}', values: 0+40x40}
      - {series: 'phraseattn_refusals_total{reason="rate_limited"}', values: 0+400x40}
      - {series: 'phraseattn_queue_wait_seconds_bucket{instance="a", le="5.0"}', values: 0+90x40}
      - {series: 'phraseattn_queue_wait_seconds_bucket{instance="a", le="10.0"}', values: 0+100x40}
      - {series: 'phraseattn_queue_wait_seconds_bucket{instance="a", le="+Inf"}', values: 0+100x40}
      - {series: 'phraseattn_model_failures_total{instance="a"}', values: 0x40}
      - {series: 'phraseattn_refused_paths{instance="a", model="en-vi"}', values: 0x40}
      - {series: 'phraseattn_gpu_memory_bytes{instance="a", device="cuda:0", kind="reserved"}', values: 90x40}
      - {series: 'phraseattn_gpu_memory_bytes{instance="a", device="cuda:0", kind="total"}', values: 100x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}

  - name: one server stops, then the other
    interval: 1m
    input_series:
      - {series: 'up{job="phraseattn", instance="a"}', values: 1 0x20}
      - {series: 'phraseattn_ready{instance="b"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: PhraseAttnReplicaDown, eval_time: 4m, exp_alerts: []}
      - alertname: PhraseAttnReplicaDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: phraseattn, instance: a}
            exp_annotations: {summary: a does not answer. Read its log.}
      - {alertname: PhraseAttnUnavailable, eval_time: 11m, exp_alerts: []}
      - alertname: PhraseAttnUnavailable
        eval_time: 13m
        exp_alerts: &unavailable
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No server is ready to translate.}

  - name: no server is found at all
    interval: 1m
    input_series: []
    alert_rule_test:
      - {alertname: PhraseAttnUnavailable, eval_time: 3m, exp_alerts: *unavailable}

  - name: a worker dies and its server keeps restarting
    interval: 1m
    input_series:
      - {series: 'phraseattn_live{instance="a"}', values: 1 1 0x5}
      - {series: 'process_start_time_seconds{job="phraseattn", instance="a"}', values: 1 1 2 2 3 3 4}
    alert_rule_test:
      - alertname: PhraseAttnWorkerDead
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: The model worker of a has died or stalled. Restart that server.}
      - {alertname: PhraseAttnRestarting, eval_time: 5m, exp_alerts: []}
      - alertname: PhraseAttnRestarting
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: phraseattn, instance: a}
            exp_annotations: {summary: a keeps restarting. Check its memory limit and its log.}

  - name: probes do not dilute errors and refusals
    interval: 1m
    input_series:
      - {series: 'phraseattn_http_requests_total{route="/health/ready", status="200"}', values: 0+9000x30}
      - {series: 'phraseattn_http_requests_total{route="/translate", status="200"}', values: 0+70x30}
      - {series: 'phraseattn_http_requests_total{route="/translate", status="504"}', values: 0+10x30}
      - {series: 'phraseattn_http_requests_total{route="/translate", status="503"}', values: 0+20x30}
      - {series: 'phraseattn_refusals_total{reason="queue_full"}', values: 0+20x30}
      - {series: 'phraseattn_refusals_total{reason="store_unavailable"}', values: 0+1x30}
    alert_rule_test:
      - alertname: PhraseAttnStoreUnavailable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The database is down or read-only. The servers' logs have the cause.}
      - alertname: PhraseAttnErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 10% of requests fail or pass their deadline. Read the logs.}
      - {alertname: PhraseAttnOverloaded, eval_time: 10m, exp_alerts: []}
      - alertname: PhraseAttnOverloaded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 20% of requests meet a full queue. Add replicas.}

  - name: a slow server with a failing model on a full GPU
    interval: 1m
    input_series:
      - {series: 'phraseattn_queue_wait_seconds_bucket{instance="a", le="5.0"}', values: 0+10x30}
      - {series: 'phraseattn_queue_wait_seconds_bucket{instance="a", le="10.0"}', values: 0+100x30}
      - {series: 'phraseattn_queue_wait_seconds_bucket{instance="a", le="+Inf"}', values: 0+100x30}
      - {series: 'phraseattn_model_failures_total{instance="a"}', values: 0x4 1x25}
      - {series: 'phraseattn_refused_paths{instance="a", model="en-vi"}', values: 1x30}
      - {series: 'phraseattn_gpu_memory_bytes{instance="a", device="cuda:0", kind="reserved"}', values: 97x30}
      - {series: 'phraseattn_gpu_memory_bytes{instance="a", device="cuda:0", kind="total"}', values: 100x30}
    alert_rule_test:
      - alertname: PhraseAttnSlowQueue
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Half the work on a waits over 5 s for the model. Add replicas.}
      - alertname: PhraseAttnModelFailures
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: A batch failed in the model on a. Its log has the cause.}
      - {alertname: PhraseAttnModelFailures, eval_time: 20m, exp_alerts: []}
      - alertname: PhraseAttnTunedPathRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, model: en-vi}
            exp_annotations: {summary: en-vi on a runs on a slower path. GET /models says why.}
      - alertname: PhraseAttnGpuMemoryHigh
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: "cuda:0"}
            exp_annotations: {summary: "cuda:0 of a is nearly full. Lower PHRASEATTN_CACHE_MEGABYTES."}
