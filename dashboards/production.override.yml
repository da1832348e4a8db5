# Holds the platform's API to what it has in production. It goes after platform.override.yml.
services:
  api:
    mem_limit: 512m
    # Equal to the limit, so that there is no swap and the API is killed as it would be there.
    memswap_limit: 512m
    environment:
      # Compose cannot add to a value, so this repeats the dev stack's own settings before the pool's size.
      ConnectionStrings__Database: >-
        Host=postgres;Database=tohe;Username=tohe;Password=tohe-dev-only;GSS Encryption Mode=Disable;Maximum Pool Size=10
