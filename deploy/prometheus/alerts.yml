groups:
  - name: phraseattn
    rules:
      - alert: PhraseAttnUnavailable
        expr: absent(phraseattn_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server is ready to translate.

      - alert: PhraseAttnReplicaDown
        expr: up{job="phraseattn"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Read its log."

      - alert: PhraseAttnWorkerDead
        expr: phraseattn_live == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The model worker of {{ $labels.instance }} has died or stalled. Restart that server."

      - alert: PhraseAttnRestarting
        expr: changes(process_start_time_seconds{job="phraseattn"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. Check its memory limit and its log."

      # 503 is a clean refusal, and has an alert of its own.
      - alert: PhraseAttnErrors
        expr: >
          sum(rate(phraseattn_http_requests_total{status=~"5..", status!="503"}[5m]))
          / sum(rate(phraseattn_http_requests_total{route!~"/metrics|/health/.*"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail or pass their deadline. Read the logs."

      - alert: PhraseAttnOverloaded
        expr: >
          sum(rate(phraseattn_refusals_total{reason="queue_full"}[5m]))
          / sum(rate(phraseattn_http_requests_total{route!~"/metrics|/health/.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests meet a full queue. Add replicas."

      - alert: PhraseAttnStoreUnavailable
        expr: sum(increase(phraseattn_refusals_total{reason="store_unavailable"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The database is down or read-only. The servers' logs have the cause.

      - alert: PhraseAttnSlowQueue
        expr: histogram_quantile(0.5, sum by (instance, le) (rate(phraseattn_queue_wait_seconds_bucket[5m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Half the work on {{ $labels.instance }} waits over 5 s for the model. Add replicas."

      - alert: PhraseAttnModelFailures
        expr: increase(phraseattn_model_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A batch failed in the model on {{ $labels.instance }}. Its log has the cause."

      - alert: PhraseAttnTunedPathRefused
        expr: phraseattn_refused_paths > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} on {{ $labels.instance }} runs on a slower path. GET /models says why."

      - alert: PhraseAttnGpuMemoryHigh
        expr: >
          phraseattn_gpu_memory_bytes{kind="reserved"}
          / ignoring (kind) phraseattn_gpu_memory_bytes{kind="total"} > 0.95
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} is nearly full. Lower PHRASEATTN_CACHE_MEGABYTES."
