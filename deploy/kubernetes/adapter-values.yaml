# Values for the prometheus-adapter Helm chart. Prometheus must label what it scrapes with `namespace` and `pod`.
rules:
  custom:
    - seriesQuery: phraseattn_queue_tokens{namespace!="", pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name: {as: phraseattn_queue_fill}
      metricsQuery: >-
        max by (<<.GroupBy>>) (
          avg_over_time(phraseattn_queue_tokens{<<.LabelMatchers>>}[2m])
          / phraseattn_queue_capacity_tokens{<<.LabelMatchers>>}
        )
