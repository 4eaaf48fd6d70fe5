# All egress goes to a transit gateway, and the office may reach the API through it. Put your own id here.
extends: rosa-hcp.yaml
name: spoke
network:
  cidr: 10.42.0.0/20
  egress: transit-gateway
  transitGateway: tgw-0123456789abcdef0
  apiAccess: [10.200.0.0/16]
