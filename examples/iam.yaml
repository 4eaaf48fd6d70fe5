# Roles under a path and a permissions boundary, and a signing key that stays in your account.
extends: rosa-hcp.yaml
name: audited
aws:
  oidc: unmanaged
  iam:
    path: /platform/
    permissionsBoundary: arn:aws:iam::aws:policy/PowerUserAccess
    accountRolePrefix: audited
    externalId: change-me
