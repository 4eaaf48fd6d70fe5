# People sign in as themselves, and "slipway connect" signs in as the person who runs it.
extends: rosa-hcp.yaml
name: staff
auth:
  providers:
    corp:
      type: openid
      url: https://login.example.com
      clientId: openshift
      clientSecret: { env: OIDC_CLIENT_SECRET }
      claims: { groups: [groups] }
  admins: [alice@example.com]
  adminGroups: [platform]
