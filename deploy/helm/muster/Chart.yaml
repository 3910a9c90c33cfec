apiVersion: v2
name: muster
description: A coordination bus for fleets of AI agents, on RabbitMQ and Redis.
type: application
version: 0.1.0
appVersion: 0.1.0
# The first with the `sleep` action for preStop.
kubeVersion: '>=1.30.0-0'
annotations:
  licenses: Apache-2.0
