# Worker pools. A pool spans all zones unless it names one.
extends: rosa-hcp.yaml
name: analytics
network:
  zones: [us-east-1a, us-east-1b, us-east-1c]
pools:
  workers:
    instanceType: m6i.2xlarge
    autoscale: { min: 3, max: 9 }
  gpu:
    instanceType: g4dn.xlarge
    zone: us-east-1b
    replicas: 1
    diskGiB: 500
    labels: { accelerator: nvidia }
    taints:
      - { key: nvidia.com/gpu, effect: NoSchedule }
