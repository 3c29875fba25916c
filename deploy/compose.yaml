# From the repository's root: docker compose --env-file .env --file deploy/compose.yaml up --build --detach
name: geniebot

services:
  bot:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: ../.env
    environment:
      GENIEBOT_DATABASE_URL: postgresql://geniebot@database/geniebot
      # Kept out of the URL, so that it needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Add POSTGRES_PASSWORD to .env}
      GENIEBOT_HOST: 0.0.0.0
      GENIEBOT_PORT: "3000"
      GENIEBOT_DATA_DIR: /data
    ports:
      - 127.0.0.1:3000:3000
    depends_on:
      database:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 15s
    read_only: true
    volumes:
      - /tmp  # Large results pass through it, and a tmpfs would keep them in memory.
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: geniebot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Add POSTGRES_PASSWORD to .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the first start is still setting up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, geniebot]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
