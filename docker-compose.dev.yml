# The stand-in, with a Locust master and workers that play the canary against it:
#   docker compose -f docker-compose.dev.yml up --build
# ROOMS_TARGET aims them at another server. Every port is published on loopback only.
name: rooms-harness

x-generator: &generator
  # Built by `api`.
  image: &image ${ROOMS_IMAGE:-rooms-harness:dev}
  init: true
  extra_hosts:
    - host.docker.internal:host-gateway
  # The image's health check is for the stand-in.
  healthcheck:
    disable: true
  ulimits:
    nofile: 16384
  # Time to leave the rooms and write the summary.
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
      - 127.0.0.1:${ROOMS_API_PORT:-4750}:4740
      - 127.0.0.1:${ROOMS_API_METRICS_PORT:-9465}:9464
    ulimits:
      nofile: 16384
    volumes:
      - data:/data

  master:
    <<: *generator
    # A run never overwrites another, so each start gets a folder of its own.
    command:
      - sh
      - -c
      - exec "$$@" --out "/runs/$$(date -u +%Y%m%dT%H%M%SZ)-canary"
      - sh
      - rooms-harness
      - run
      - canary
      - --target=${ROOMS_TARGET:-http://api:4740}
      - --expect-workers=${ROOMS_WORKERS:-2}
      - --bind=0.0.0.0
      - --metrics-port=9646
    depends_on:
      api:
        condition: service_healthy
    ports:
      - 127.0.0.1:${ROOMS_METRICS_PORT:-9646}:9646
    volumes:
      - runs:/runs

  worker:
    <<: *generator
    command: [rooms-harness, worker, canary, --master-host, master]
    depends_on:
      - master
    deploy:
      replicas: ${ROOMS_WORKERS:-2}

volumes:
  data:
  runs:
