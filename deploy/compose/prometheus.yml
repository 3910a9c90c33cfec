global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# Docker's DNS answers a service's name with the address of each of its replicas.
scrape_configs:
  - job_name: muster-coordinator
    dns_sd_configs:
      - { names: [coordinator], type: A, port: 7070, refresh_interval: 10s }
  - job_name: muster-gateway
    dns_sd_configs:
      - { names: [gateway], type: A, port: 7071, refresh_interval: 10s }
  - job_name: muster-watchdog
    dns_sd_configs:
      - { names: [watchdog], type: A, port: 7072, refresh_interval: 10s }
