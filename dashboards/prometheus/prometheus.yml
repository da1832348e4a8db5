# Works as it is on the host. The Compose stack swaps in other ports where its variables name them.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: canary
    static_configs:
      - targets: ["127.0.0.1:9646"]

  # rooms-harness run --metrics-port 9647. Such a run may last only seconds.
  - job_name: cli
    scrape_interval: 1s
    static_configs:
      - targets: ["127.0.0.1:9647"]

  - job_name: server
    static_configs:
      - targets: ["127.0.0.1:9465"]
