apiVersion: 1
providers:
  - name: PhraseAttn
    type: file
    options: {path: /etc/grafana/dashboards}
