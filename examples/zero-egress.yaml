# No internet gateway at all. The cluster and its jump host use VPC endpoints, which Slipway derives.
extends: rosa-hcp.yaml
name: vault
network:
  egress: none
  dnsQueryLogs: true
