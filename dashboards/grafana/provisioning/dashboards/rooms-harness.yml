apiVersion: 1
providers:
  - name: rooms-harness
    type: file
    options:
      path: /etc/grafana/dashboards
