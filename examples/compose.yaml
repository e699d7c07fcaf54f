# Sayso with PostgreSQL. Set two variables, then: docker compose --file examples/compose.yaml up
#   SAYSO_FOLDER       the absolute path of the folder with sayso.toml and .env
#   POSTGRES_PASSWORD  letters and digits only, since it goes into a URL
name: sayso

services:
  sayso:
    build:
      context: ..
      dockerfile: examples/Dockerfile
    environment:
      SAYSO_DATABASE_URL: postgresql://sayso:${POSTGRES_PASSWORD:?choose a password}@database/sayso
    volumes:
      - ${SAYSO_FOLDER:?name the folder with sayso.toml}:/team
    ports:
      - "127.0.0.1:3000:3000"
    depends_on:
      database:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 60s # Longer than `limits.drain`.

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: sayso
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that runs during the first start listens only on a socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "sayso"]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  database:
