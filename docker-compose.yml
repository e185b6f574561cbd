# Set NEO4J_PASSWORD in the environment or in .env. There is no default.
services:
  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    ports:
      - "127.0.0.1:${NEO4J_BOLT_PORT:-7687}:7687"
      - "127.0.0.1:${NEO4J_HTTP_PORT:-7474}:7474"
    environment:
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD to at least 8 characters}"
      NEO4J_server_memory_heap_max__size: "1500m"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
      NEO4J_dbms_security_http__static__content__security__policy__header: "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; font-src 'self' data:; worker-src 'self' blob:; base-uri 'none'; object-src 'none'; frame-ancestors 'none'; connect-src 'self' ws://127.0.0.1:${NEO4J_BOLT_PORT:-7687}"
      NEO4J_dbms_security_http__access__control__allow__origin: "http://127.0.0.1:${NEO4J_HTTP_PORT:-7474}"
      NEO4J_server_bolt_advertised__address: "127.0.0.1:${NEO4J_BOLT_PORT:-7687}"
      NEO4J_server_directories_import: "import"
      NEO4J_server_memory_pagecache_size: "512m"
      NEO4J_db_lock_acquisition_timeout: "20s"
      NEO4J_db_tx__log_preallocate: "false"
      NEO4J_db_tx__log_rotation_retention__policy: "128M size"
      NEO4J_db_tx__log_rotation_size: "32M"
      NEO4J_db_checkpoint_interval_time: "30s"
    volumes:
      - graph:/data
    healthcheck:
      test: ["CMD-SHELL", "wget --quiet --spider http://127.0.0.1:7474"]
      interval: 5s
      retries: 30

  scorer:
    build: .
    restart: unless-stopped
    depends_on:
      neo4j:
        condition: service_healthy
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_PASSWORD: "${NEO4J_PASSWORD:?set NEO4J_PASSWORD to at least 8 characters}"
    command: ["schedule", "--dataset", "${WARDGRAPH_DATASET:-demo}"]
    healthcheck:
      test: ["CMD", "wardgraph", "status", "--dataset", "${WARDGRAPH_DATASET:-demo}"]
      interval: 1m

volumes:
  graph:
