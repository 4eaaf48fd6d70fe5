# A cheaper cluster that can be reached from the internet: one zone, one NAT gateway and no jump host.
extends: rosa-hcp.yaml
name: playground
version: "4.20"
topology: public
tags:
  team: platform
network:
  zones: 1
  logRetentionDays: 30
