# Rules beyond those that the cluster sets for its nodes.
extends: rosa-hcp.yaml
name: guarded
network:
  securityGroups:
    compute:
      rules:
        - { ports: 9100, peer: 10.200.8.0/24, description: Monitoring }
        - { protocol: udp, ports: 30000-32767, peer: vpc }
