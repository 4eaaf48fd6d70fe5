# The only way out is a proxy behind the transit gateway, which re-encrypts with its own CA.
extends: transit-gateway.yaml
name: proxied
network:
  egress: proxy
proxy:
  http: http://proxy.example.com:3128
  https: { env: CLUSTER_PROXY }
  noProxy: .example.com, 10.200.0.0/16
trustBundle: proxy-ca.pem
