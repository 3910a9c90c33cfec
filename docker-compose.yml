# A whole fleet on one host. See docs/compose.md.
#
#   sh deploy/compose/write-env.sh
#   docker compose up --build --wait

name: muster

x-container: &container
  restart: unless-stopped
  security_opt: ['no-new-privileges:true']
  # Unlike the default driver, this one rotates its files.
  logging: { driver: local }

x-muster: &muster
  <<: *container
  image: muster:local
  pull_policy: never
  # Node reaps no orphans, and the programs that a gateway hosts can leave some.
  init: true
  read_only: true
  tmpfs: ['/tmp:mode=1777,size=256m']
  cap_drop: [ALL]
  # A service drains for MUSTER_SHUTDOWN_GRACE, 30 s, and exits 5 s later at the latest.
  stop_grace_period: 40s

x-fleet-settings: &fleet-settings
  MUSTER_AMQP_URL: amqp://muster:${RABBITMQ_PASSWORD:?write .env with deploy/compose/write-env.sh}@rabbitmq:5672
  MUSTER_REDIS_URL: redis://:${REDIS_PASSWORD:?write .env with deploy/compose/write-env.sh}@redis:6379
  MUSTER_ARCHIVE_URL: postgres://muster:${POSTGRES_PASSWORD:?write .env with deploy/compose/write-env.sh}@postgres:5432/muster
  MUSTER_ENCRYPTION_KEYS: ${MUSTER_ENCRYPTION_KEYS:?write .env with deploy/compose/write-env.sh}

x-servers: &servers
  rabbitmq: { condition: service_healthy }
  redis: { condition: service_healthy }
  postgres: { condition: service_healthy }

x-check: &check
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 2m

# The image has neither curl nor wget.
x-fetch: &fetch 'fetch(process.argv[1]).then(({ ok }) => process.exit(ok ? 0 : 1))'

services:
  coordinator:
    <<: *muster
    # The other services use the image that this one builds.
    build: .
    command: [coordinator]
    environment:
      <<: *fleet-settings
      MUSTER_TOKEN: ${MUSTER_TOKEN:?write .env with deploy/compose/write-env.sh}
      MUSTER_PUBLIC_URL: ${MUSTER_URL:-http://127.0.0.1:7070}
      MUSTER_INTERNAL_URL: http://coordinator:7070
      # For `docker compose exec coordinator muster …`.
      MUSTER_URL: http://127.0.0.1:7070
    ports: ['127.0.0.1:${COORDINATOR_PORT:-7070}:7070']
    networks: [default, stores]
    volumes: ['blobs:/var/lib/muster/blobs']
    depends_on: *servers
    healthcheck:
      <<: *check
      test: [CMD, node, -e, *fetch, 'http://127.0.0.1:7070/readyz']

  watchdog:
    <<: *muster
    command: [watchdog]
    environment: *fleet-settings
    networks: [default, stores]
    depends_on: *servers
    healthcheck:
      <<: *check
      test: [CMD, node, -e, *fetch, 'http://127.0.0.1:7072/readyz']

  # Applies the examples' definitions and exits, so that the gateway needs no token.
  definitions:
    <<: *muster
    command: [apply, --agents, /opt/muster/examples]
    restart: 'no'
    environment:
      MUSTER_URL: http://coordinator:7070
      MUSTER_TOKEN: ${MUSTER_TOKEN:?write .env with deploy/compose/write-env.sh}
    depends_on:
      coordinator: { condition: service_healthy }

  gateway:
    <<: *muster
    command: [gateway, /opt/muster/examples]
    environment:
      MUSTER_AMQP_URL: amqp://gateway:${RABBITMQ_GATEWAY_PASSWORD:?write .env with deploy/compose/write-env.sh}@rabbitmq:5672
    depends_on:
      rabbitmq: { condition: service_healthy }
      definitions: { condition: service_completed_successfully }
    healthcheck:
      <<: *check
      test: [CMD, node, -e, *fetch, 'http://127.0.0.1:7071/readyz']

  rabbitmq:
    <<: *container
    image: rabbitmq:4.2
    # The node and its data folder are named for the host. Under a new name it would start empty.
    hostname: rabbitmq
    # A health check that ran as root could write an Erlang cookie that the server can't read.
    user: rabbitmq
    configs:
      - { source: rabbitmq-settings, target: /etc/rabbitmq/conf.d/30-muster.conf }
      - { source: rabbitmq-users, target: /etc/rabbitmq/users.json }
    ports: ['127.0.0.1:${RABBITMQ_PORT:-5672}:5672']
    volumes: ['rabbitmq:/var/lib/rabbitmq']
    stop_grace_period: 1m
    healthcheck:
      <<: *check
      test: [CMD, rabbitmq-diagnostics, --quiet, check_protocol_listener, amqp]

  redis:
    <<: *container
    image: redis:8.8
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?write .env with deploy/compose/write-env.sh}
      # A run is accepted once it is on disk, and is never evicted.
      - --appendonly
      - 'yes'
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
      # The append-only file makes snapshots needless.
      - --save
      - ''
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?write .env with deploy/compose/write-env.sh}
    networks: [stores]
    volumes: ['redis:/data']
    stop_grace_period: 1m
    healthcheck:
      <<: *check
      # Without -e, an answer such as LOADING would pass.
      test: [CMD, redis-cli, -e, -h, 127.0.0.1, -p, '6379', ping]

  postgres:
    <<: *container
    image: pgvector/pgvector:0.8.6-pg18
    environment:
      POSTGRES_USER: muster
      POSTGRES_DB: muster
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?write .env with deploy/compose/write-env.sh}
    networks: [stores]
    # From 18, the image refuses a volume at the folder `data` below this.
    volumes: ['postgres:/var/lib/postgresql']
    shm_size: 256m
    stop_grace_period: 1m
    healthcheck:
      <<: *check
      # Over TCP, since the server that sets up a fresh volume answers on the socket and then stops.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, '5432', -U, muster]

  prometheus:
    <<: *container
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=15d
      - --storage.tsdb.retention.size=2GB
    ports: ['127.0.0.1:${PROMETHEUS_PORT:-9090}:9090']
    volumes:
      - prometheus:/prometheus
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro,z
      - ./deploy/prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro,z
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:9090/-/ready']

  grafana:
    <<: *container
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?write .env with deploy/compose/write-env.sh}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/muster.json
      GF_ANALYTICS_REPORTING_ENABLED: 'false'
    ports: ['127.0.0.1:${GRAFANA_PORT:-3000}:3000']
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/compose/grafana/datasources.yml:/etc/grafana/provisioning/datasources/muster.yml:ro,z
      - ./deploy/compose/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/muster.yml:ro,z
      - ./deploy/grafana/muster.json:/etc/grafana/dashboards/muster.json:ro,z
    depends_on:
      prometheus: { condition: service_healthy }
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:3000/api/health']

configs:
  # A broker that imports its users makes no guest.
  rabbitmq-settings:
    content: |
      definitions.import_backend = local_filesystem
      definitions.local.path = /etc/rabbitmq/users.json
  # A gateway may take the tasks of the default namespace and reply to them. It can't send a task or a command.
  rabbitmq-users:
    content: |
      {
        "vhosts": [{ "name": "/" }],
        "users": [
          { "name": "muster", "tags": [], "password": "${RABBITMQ_PASSWORD:?write .env with deploy/compose/write-env.sh}" },
          { "name": "gateway", "tags": [], "password": "${RABBITMQ_GATEWAY_PASSWORD:?write .env with deploy/compose/write-env.sh}" }
        ],
        "permissions": [
          { "user": "muster", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*" },
          {
            "user": "gateway",
            "vhost": "/",
            "configure": "^muster[.]default[.]agent[.][^.]+[.][0-9a-f]{32}$$",
            "write": "^muster[.]replies$$",
            "read": "^muster[.]default[.]agent[.]"
          }
        ]
      }

networks:
  # Agents have no way to Redis or PostgreSQL.
  stores: { internal: true }

volumes:
  blobs:
  grafana:
  postgres:
  prometheus:
  rabbitmq:
  redis:
