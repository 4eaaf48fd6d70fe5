# ECR repositories that the nodes may pull from, and a mirror that leads to one.
extends: rosa-hcp.yaml
name: mirrored
registry:
  repositories: [apps/web, ubi9]
  mirrors:
    registry.redhat.io/ubi9: [123456789012.dkr.ecr.us-east-1.amazonaws.com/mirrored/ubi9]
