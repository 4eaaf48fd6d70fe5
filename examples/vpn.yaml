# A Client VPN with a certificate for each person. "slipway vpn FILE alice" writes her profile.
extends: rosa-hcp.yaml
name: remote
access:
  vpn:
    users: [alice, bob]
