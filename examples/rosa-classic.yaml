# A private ROSA cluster whose control plane runs in your account, behind PrivateLink.
apiVersion: slipway/v1
name: billing
platform: rosa-classic
version: "4.20.8"
region: us-east-1
