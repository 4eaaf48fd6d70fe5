# A private ROSA cluster with a hosted control plane. All that is left out takes its locked-down default:
# three zones, customer-managed keys, IMDSv2, flow logs and a jump host with no open port.
apiVersion: slipway/v1
name: payments
platform: rosa-hcp
version: "4.20.8"
region: us-east-1
