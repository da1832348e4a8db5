# The stand-in, a Locust master and workers that play the canary against it, Prometheus and Grafana:
#   docker compose -f docker-compose.dev.yml up --build
# ROOMS_TARGET=localhost:4720 points the bots, and the scrape of the server, at the platform's dev stack.
# That stack claims all of 47xx, so with ROOMS_TARGET set a 1 goes before our ports: 4751 becomes 14751.
name: rooms-harness

x-logging: &logging
  driver: json-file
  options: { max-size: 10m, max-file: "3" }

# From a bridge network, a Linux host's loopback cannot be reached, and that is where a run on the host
# and the platform's dev stack listen. So these services share the host's network, and bind its loopback.
x-on-host: &on-host
  network_mode: host
  restart: unless-stopped
  logging: *logging

x-generator: &generator
  <<: *on-host
  image: &image ${ROOMS_IMAGE:-rooms-harness:dev}
  # Built by `api`.
  pull_policy: never
  init: true
  # The image's health check is for the stand-in.
  healthcheck:
    disable: true
  ulimits:
    nofile: 16384
  # Time to leave the rooms, write the summary and be scraped once more.
  stop_grace_period: 60s

services:
  api:
    image: *image
    build:
      context: .
      args:
        BASE_IMAGE: ${ROOMS_BASE_IMAGE:-python:3.11-slim}
    environment:
      # Passed on only if set.
      - StandIn__ApiVersion
    ports:
      # Not 4740 and 9464, which the platform's own stack may hold.
      - 127.0.0.1:${ROOMS_API_PORT:-${ROOMS_TARGET:+1}4750}:4740
      - 127.0.0.1:${ROOMS_API_METRICS_PORT:-9465}:9464
    restart: unless-stopped
    logging: *logging
    ulimits:
      nofile: 16384
    volumes:
      - data:/data

  master:
    <<: *generator
    # Each start writes a new folder in /runs, so all but the nine newest go first.
    working_dir: /
    entrypoint:
      - sh
      - -c
      - ls -dr /runs/*-canary 2>/dev/null | tail -n +10 | xargs rm -rf; exec "$$@"
      - sh
    command:
      - rooms-harness
      - run
      - canary
      - --target=${ROOMS_TARGET:-127.0.0.1:${ROOMS_API_PORT:-4750}}
      - --expect-workers=${ROOMS_WORKERS:-2}
      - --master-port=${ROOMS_MASTER_PORT:-${ROOMS_TARGET:+1}4753}
      - --metrics-port=${ROOMS_METRICS_PORT:-9646}
    # Also the order of stopping: the master ends its run while all of these are still there.
    depends_on:
      api:
        condition: service_healthy
      worker:
        condition: service_started
      prometheus:
        condition: service_started
    volumes:
      - runs:/runs

  worker:
    <<: *generator
    command:
      - rooms-harness
      - worker
      - canary
      - --master-host=127.0.0.1
      - --master-port=${ROOMS_MASTER_PORT:-${ROOMS_TARGET:+1}4753}
    deploy:
      replicas: ${ROOMS_WORKERS:-2}
    volumes:
      # So that a new container plays with the old one's profiles, rather than leave them behind.
      - identities:/home/rooms/.cache

  prometheus:
    <<: *on-host
    image: ${ROOMS_PROMETHEUS_IMAGE:-prom/prometheus:v2.53.4}
    environment:
      CANARY: ${ROOMS_METRICS_PORT:-9646}
      CLI: ${ROOMS_CLI_METRICS_PORT:-9647}
      STAND_IN: ${ROOMS_API_METRICS_PORT:-9465}
      PLATFORM: ${ROOMS_TARGET:+${ROOMS_PLATFORM_METRICS_PORT:-9464}}
    # Prometheus reads no variables in its config.
    entrypoint:
      - sh
      - -ec
      - |
        cp /config/alerts.yml /tmp/
        sed -e "s/:9646/:$$CANARY/" -e t -e "s/:9647/:$$CLI/" -e t -e "s/:9465/:$${PLATFORM:-$$STAND_IN}/" \
          /config/prometheus.yml > /tmp/prometheus.yml
        exec prometheus "$$@"
      - sh
    command:
      - --config.file=/tmp/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=15d
      - --web.listen-address=127.0.0.1:${ROOMS_PROMETHEUS_PORT:-${ROOMS_TARGET:+1}4752}
    volumes:
      - ./dashboards/prometheus:/config:ro
      - prometheus:/prometheus

  grafana:
    <<: *on-host
    image: ${ROOMS_GRAFANA_IMAGE:-grafana/grafana:11.6.0}
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SERVER_HTTP_PORT: ${ROOMS_GRAFANA_PORT:-${ROOMS_TARGET:+1}4751}
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json
      ROOMS_PROMETHEUS_URL: http://127.0.0.1:${ROOMS_PROMETHEUS_PORT:-${ROOMS_TARGET:+1}4752}
    depends_on:
      - prometheus
    volumes:
      - ./dashboards/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./dashboards/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  data:
  runs:
  identities:
  prometheus:
