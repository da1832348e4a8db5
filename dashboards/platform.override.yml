# Readies the platform's own dev stack for a load run. From the platform's checkout, after its own files:
#   docker compose -f compose.yaml -f PATH_TO/platform.override.yml up -d
# For a dev stack only: these limits protect a public one.
services:
  api:
    environment:
      # All three count by client address, and every bot has the same one.
      Identity__DeviceRequestsPerMinute: "100000"
      Identity__AuthRequestsPerMinute: "100000"
      Rooms__CodeLookupsPerMinute: "100000"
      # These two count by account and by guest, and the bots use the same few accounts in every run.
      Rooms__InvitationsPerHour: "100000"
      Rooms__InvitationsWaitingPerProfile: "100000"
    ports:
      - 127.0.0.1:${ROOMS_PLATFORM_METRICS_PORT:-9464}:9464
