global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: phraseattn
    # docker-compose.yml gives every server this name. For hosts of your own, use static_configs instead.
    dns_sd_configs:
      - names: [servers]
        type: A
        port: 8000
        refresh_interval: 15s
