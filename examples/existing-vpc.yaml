# A network that another team owns. The zones and the range follow from the subnets; put your own ids here.
extends: rosa-hcp.yaml
name: ledger
network:
  existing:
    vpc: vpc-0123456789abcdef0
    privateSubnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1, subnet-0123456789abcdef2]
