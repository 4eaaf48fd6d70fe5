# Classic in GovCloud, in one zone.
extends: rosa-classic.yaml
name: records
region: us-gov-west-1
version: "4.18"
channel: eus
network:
  zones: 1
