# The API server trusts your issuer directly. There is no OAuth server and no admin password.
extends: rosa-hcp.yaml
name: federated
auth:
  external:
    issuer: https://login.example.com
    audiences: [openshift-console, openshift-cli]
    consoleClientId: openshift-console
    consoleClientSecret: { env: CONSOLE_CLIENT_SECRET }
    cliClientId: openshift-cli
  adminGroups: [platform]
