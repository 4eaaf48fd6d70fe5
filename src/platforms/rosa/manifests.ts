import type { KubeObject } from '../../kube/object.js';

/** A hosted cluster encrypts node disks with the cluster key, but not persistent volumes, until its driver is told. */
export function storageObjects(keyArn: string | undefined): KubeObject[] {
  if (!keyArn) return [];
  return [
    {
      apiVersion: 'operator.openshift.io/v1',
      kind: 'ClusterCSIDriver',
      metadata: { name: 'ebs.csi.aws.com' },
      spec: { driverConfig: { driverType: 'AWS', aws: { kmsKeyARN: keyArn } } },
    },
  ];
}
