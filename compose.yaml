# boltproxy with a separate PostgreSQL container. Set POSTGRES_PASSWORD and BOLT_PASSWORD,
# for example in a .env file.
services:
  boltproxy:
    build: .
    environment:
      BOLTPROXY_POSTGRES: postgresql://boltproxy@postgres/boltproxy
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
      BOLTPROXY_AUTH: neo4j/${BOLT_PASSWORD:?choose a password for the Bolt user neo4j}
      BOLTPROXY_MONITOR: 0.0.0.0:2004
      BOLTPROXY_LOG_FORMAT: json
    ports:
      - 127.0.0.1:7687:7687
      - 127.0.0.1:2004:2004
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 30s # longer than --drain-timeout

  postgres:
    image: postgres:18
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    configs:
      - source: first-start
        target: /docker-entrypoint-initdb.d/boltproxy.sql
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Use TCP, on which PostgreSQL listens only after the initialization script has run.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s
      start_period: 60s
    restart: unless-stopped
    shm_size: 256mb

configs:
  first-start:
    content: |
      \getenv password POSTGRES_PASSWORD
      CREATE ROLE boltproxy LOGIN PASSWORD :'password';
      CREATE DATABASE boltproxy OWNER boltproxy;

volumes:
  postgres:
