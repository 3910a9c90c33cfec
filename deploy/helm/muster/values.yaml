# docs/kubernetes.md is the guide, and values.schema.json has the form of each value.

# No registry publishes Muster's image: build the Dockerfile, and push it to yours.
image:
  repository: ''
  tag: '' # Default: the chart's appVersion.
  digest: '' # Wins over the tag.
  pullPolicy: IfNotPresent

# What every object's name begins with. Default: the release's name, with -muster if it lacks that.
fullnameOverride: ''

# The chart makes no Secret. A reference to one is { name, key }, and this is the name where it gives none.
secretName: muster

# The bootstrap admin's token.
token: { key: token }

# Each server is reached by the URL in a Secret. With trial.enabled the chart runs a small one instead: a
# single pod with no backup, whose password must be safe in a URL.
rabbitmq:
  url: { key: amqp-url }
  trial:
    enabled: false
    image: rabbitmq:4.2
    password: { key: rabbitmq-password }
    memoryWatermark: 512MiB
    storage: { size: 2Gi, storageClass: '' }
    resources:
      requests: { cpu: 200m, memory: 384Mi }
      limits: { memory: 1Gi }

redis:
  url: { key: redis-url }
  trial:
    enabled: false
    image: redis:8.8
    password: { key: redis-password }
    # Well below the limit: open runs write past it, and a rewrite of the log forks the server.
    maxmemory: 384mb
    storage: { size: 2Gi, storageClass: '' }
    resources:
      requests: { cpu: 100m, memory: 256Mi }
      limits: { memory: 1Gi }

postgres:
  # Whether closed runs are archived.
  enabled: false
  url: { key: archive-url }
  trial:
    enabled: false
    image: pgvector/pgvector:0.8.6-pg18
    password: { key: postgres-password }
    storage: { size: 5Gi, storageClass: '' }
    resources:
      requests: { cpu: 100m, memory: 128Mi }
      limits: { memory: 512Mi }

# A ConfigMap of the authorities to trust for RabbitMQ and Redis, in place of Node's own.
caBundle: { configMap: '', key: ca.crt }

# Several coordinators need S3, or a volume that is ReadWriteMany.
blobs:
  s3: '' # s3://BUCKET/PREFIX. If it is set, no volume is used.
  volume:
    existingClaim: '' # Otherwise the chart makes a claim, which it leaves behind when uninstalled.
    accessMode: ReadWriteOnce # Of either claim.
    size: 10Gi
    storageClass: ''

# Any variables of docs/settings.md that hold no secret, for every pod. For example, MUSTER_RETENTION: 30d
settings: {}

# Those that hold one, for coordinators and watchdogs alone. For example, MUSTER_ENCRYPTION_KEYS: { key: keys }
secretSettings: {}

# For every pod. `coordinator`, `watchdog`, and each of `gateways` and `definitions` can override any of these.
# Maps are merged, and a list is replaced.
pods:
  imagePullSecrets: []
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ''
  # Each part gets an account of its own, with no token for Kubernetes' API, unless `name` gives one of yours.
  serviceAccount: { name: '', annotations: {} }
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: { type: RuntimeDefault }
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: { drop: [ALL] }
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
  tmpSize: 1Gi
  # NetworkPolicy rules for what a part may call besides DNS and the fleet: models, S3, OIDC, webhooks.
  egress:
    - ports: [{ port: 443 }]

# For the coordinator, the watchdog and each gateway, which can override these too. Each also takes `env`,
# `envFrom`, `volumes` and `volumeMounts`.
services:
  replicas: 2
  # MUSTER_SHUTDOWN_GRACE. The pod's grace period follows from it.
  shutdownGrace: 30s
  disruptionBudget: { enabled: true, maxUnavailable: 1 }
  # Replicas prefer to differ in these labels of their nodes.
  spreadOver: [topology.kubernetes.io/zone, kubernetes.io/hostname]
  # A service finds its servers again by itself, so only /healthz restarts it.
  probes:
    startup: { path: /healthz, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 90 }
    liveness: { path: /healthz, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6 }
    readiness: { path: /readyz, periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 3 }

coordinator:
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    # Blobs on their way to S3 can take 1 GiB.
    limits: { memory: 2Gi }

watchdog: {}

# By name. Each takes:
#   image        its own, as above. Default: Muster's.
#   path         the agents' folder in that image, or
#   configMap    the name of a ConfigMap of their files.
#   namespace    Muster's namespace, not Kubernetes'. Default: default.
#   brokerUrl    a reference to the URL of its own RabbitMQ user.
#   autoscaling  { minReplicas, maxReplicas, agents }, where `agents` gives the concurrency of each by name.
gateways: {}

# By name: Jobs that run `muster apply` at each install, upgrade and rollback. Each takes `image`, `path`,
# `configMap`, `namespace`, `env`, `envFrom`, `volumes` and `volumeMounts` as a gateway does, and:
#   agents  whether to import agent modules too, which runs their code beside the token. Default: false.
#   token   a reference to an admin's token. Default: the bootstrap admin's.
definitions: {}

# For the gateways that have `autoscaling`.
autoscaler:
  # keda, or hpa where an adapter serves muster_agent_tasks_demand as an external metric.
  kind: keda
  # For KEDA: a Prometheus that scrapes by this chart's ServiceMonitor, and a TriggerAuthentication for it.
  prometheusUrl: ''
  authentication: { name: '', modes: '' }
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 300
      policies: [{ type: Percent, value: 25, periodSeconds: 60 }]

service:
  type: ClusterIP
  annotations: {}

ingress:
  enabled: false
  className: ''
  host: ''
  tlsSecretName: '' # Leave it empty where the controller has the certificate.
  annotations: {}

networkPolicy:
  enabled: true
  # Who may call the API, as NetworkPolicy peers. Empty: anyone who can reach it.
  clients: []
  # Who may read /metrics. On a coordinator, that is the API's port too.
  scrapers: [{ namespaceSelector: {} }]
  # Egress rules to DNS and to your servers. Add `to` to narrow them.
  dns: [{ ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }] }]
  rabbitmq: [{ ports: [{ port: 5671 }, { port: 5672 }] }]
  redis: [{ ports: [{ port: 6379 }, { port: 6380 }, { port: 26379 }] }]
  postgres: [{ ports: [{ port: 5432 }] }]

monitoring:
  # These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
  serviceMonitor: { enabled: false, interval: 15s, labels: {} }
  prometheusRule: { enabled: false, labels: {} }
  # A ConfigMap for Grafana's sidecar.
  dashboard: { enabled: false, labels: { grafana_dashboard: '1' }, annotations: {} }
