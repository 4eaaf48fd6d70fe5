# AutoNode, which is managed Karpenter, starts the nodes that waiting pods need.
extends: rosa-hcp.yaml
name: elastic
version: "4.22"
autoNode:
  pools:
    burst:
      instanceTypes: [m6i.2xlarge, m7i.2xlarge]
      capacity: mixed
      limits: { cpu: 200 }
