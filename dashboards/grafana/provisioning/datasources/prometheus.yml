apiVersion: 1
datasources:
  - name: Prometheus
    uid: rooms-prometheus
    type: prometheus
    access: proxy
    url: $ROOMS_PROMETHEUS_URL
    isDefault: true
    jsonData:
      # The slowest scrape interval, from which Grafana takes its rate windows.
      timeInterval: 5s
