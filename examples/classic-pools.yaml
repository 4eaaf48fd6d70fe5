# Spot, high-memory and bare-metal pools, and the cluster autoscaler, on Classic.
extends: rosa-classic.yaml
name: batch
pools:
  spot:
    autoscale: { min: 0, max: 12 }
    spot: { maxPrice: 0.12 }
  memory:
    instanceType: r6i.4xlarge
  metal:
    instanceType: m5.metal
    zone: us-east-1a
autoscaler:
  maxNodes: 40
  scaleDown: { unneededTime: 30m, utilizationThreshold: 0.4 }
