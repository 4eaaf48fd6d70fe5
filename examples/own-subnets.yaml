# Subnets of the cluster's own, in a VPC that others use too. "slipway subnets" finds free ranges.
extends: rosa-hcp.yaml
name: tenant
network:
  existing:
    vpc: vpc-0123456789abcdef0
  subnets:
    private: [10.0.128.0/22, 10.0.132.0/22, 10.0.136.0/22]
