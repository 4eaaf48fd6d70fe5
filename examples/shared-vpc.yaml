# Subnets that another account shares. Its owner makes the zones and the roles.
extends: existing-vpc.yaml
name: guest
aws:
  sharedVpc:
    baseDomain: abcd.p3.openshiftapps.com
    ingressZone: Z0123456789ABCDEFGHIJ
    internalZone: Z0123456789ABCDEFGHIK
    route53Role: arn:aws:iam::111122223333:role/rosa-route53
    endpointRole: arn:aws:iam::111122223333:role/rosa-vpc-endpoint
