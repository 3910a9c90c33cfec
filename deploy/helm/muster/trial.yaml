# A whole fleet with small servers of its own, and the support example. Not for production.
rabbitmq: { trial: { enabled: true } }
redis: { trial: { enabled: true } }
postgres: { enabled: true, trial: { enabled: true } }

services: { replicas: 1 }
coordinator:
  resources:
    requests: { cpu: 100m, memory: 256Mi }

gateways:
  support: { path: /opt/muster/examples/support/agents }
definitions:
  support: { path: /opt/muster/examples/support/agents, agents: true }
