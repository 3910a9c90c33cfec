#!/bin/sh
# Writes fresh secrets to the .env beside docker-compose.yml.
set -eu
CDPATH='' cd -- "$(dirname -- "$0")/../.."

if [ -e .env ] || [ -L .env ]; then
  echo "$PWD/.env exists, and is left as it is: a fleet's data may depend on its secrets." >&2
  echo "For new ones, move it away first." >&2
  exit 1
fi

# In hex, so that it needs no escaping in a URL or in JSON.
secret() { od -A n -v -N 24 -t x1 /dev/urandom | tr -d ' \n'; }

umask 077
set -o noclobber
cat >.env <<EOF
# Read by docker compose, and by the muster command in this folder.
MUSTER_URL=http://127.0.0.1:7070
MUSTER_TOKEN=$(secret)
# Keep a copy apart from your backups. Without it, no private run can be read.
MUSTER_ENCRYPTION_KEYS=$(head -c 32 /dev/urandom | base64)
RABBITMQ_PASSWORD=$(secret)
RABBITMQ_GATEWAY_PASSWORD=$(secret)
REDIS_PASSWORD=$(secret)
POSTGRES_PASSWORD=$(secret)
GRAFANA_PASSWORD=$(secret)
EOF
echo "Wrote $PWD/.env"
