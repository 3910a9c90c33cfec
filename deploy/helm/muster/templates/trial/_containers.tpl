{{/* The rest of each server's container. None has a liveness probe, which could cut a long recovery short. */}}

{{- define "muster.trial.rabbitmq" -}}
{{- $part := last . -}}
args:
  - sh
  - -ec
  # Erlang refuses a cookie that fsGroup has opened to the group, and a lone node can do with a new one.
  - |
    rm -f "$HOME/.erlang.cookie"
    printf '%s\n' 'log.console = true' 'log.file = false' 'vm_memory_high_watermark.absolute = {{ $part.memoryWatermark }}' >"$RABBITMQ_CONFIG_FILE"
    exec rabbitmq-server
env:
  - { name: RABBITMQ_CONFIG_FILE, value: /tmp/rabbitmq.conf }
  - { name: RABBITMQ_LOG_BASE, value: /tmp }
  # The data's folder is named after the node, and this name needs no DNS.
  - { name: RABBITMQ_NODENAME, value: rabbit@localhost }
  - { name: RABBITMQ_USE_LONGNAME, value: 'false' }
  - { name: RABBITMQ_DEFAULT_USER, value: muster }
  {{- include "muster.secretVariable" (list (first .) "RABBITMQ_DEFAULT_PASS" $part.password) | trim | nindent 2 }}
readinessProbe:
  tcpSocket: { port: rabbitmq }
  periodSeconds: 5
volumeMounts:
  - { name: data, mountPath: /var/lib/rabbitmq }
  - { name: tmp, mountPath: /tmp }
{{- end }}

{{- define "muster.trial.redis" -}}
{{- $part := last . -}}
args:
  - redis-server
  - --requirepass
  - $(REDISCLI_AUTH)
  - --appendonly
  - 'yes'
  - --appendfsync
  - always
  - --maxmemory-policy
  - noeviction
  - --maxmemory
  - {{ $part.maxmemory }}
  - --save
  - ''
env:
  {{- include "muster.secretVariable" (list (first .) "REDISCLI_AUTH" $part.password) | trim | nindent 2 }}
readinessProbe:
  exec:
    command: [redis-cli, -e, ping]
  periodSeconds: 5
  timeoutSeconds: 3
volumeMounts:
  - { name: data, mountPath: /data }
  - { name: tmp, mountPath: /tmp }
{{- end }}

{{- define "muster.trial.postgres" -}}
env:
  - { name: POSTGRES_USER, value: muster }
  - { name: POSTGRES_DB, value: muster }
  {{- include "muster.secretVariable" (list (first .) "POSTGRES_PASSWORD" (last .).password) | trim | nindent 2 }}
readinessProbe:
  exec:
    # By TCP, since the server that sets the database up listens on the socket alone.
    command: [pg_isready, --host=127.0.0.1, --username=muster]
  periodSeconds: 5
  timeoutSeconds: 3
volumeMounts:
  - { name: data, mountPath: /var/lib/postgresql }
  - { name: tmp, mountPath: /tmp }
  - { name: tmp, mountPath: /var/run/postgresql, subPath: postgresql }
{{- end }}
