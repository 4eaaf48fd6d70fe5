# GovCloud follows from the region, and forces FIPS mode, a private API and customer-managed keys.
extends: rosa-hcp.yaml
name: benefits
region: us-gov-west-1
version: "4.18"
channel: eus
