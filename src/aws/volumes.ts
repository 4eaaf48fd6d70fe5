import {
  CopySnapshotCommand,
  CreateSnapshotCommand,
  DeleteSnapshotCommand,
  DeleteVolumeCommand,
  EC2Client,
  type Snapshot,
  type Volume,
} from '@aws-sdk/client-ec2';
import type { Kept } from '../engine/platform.js';
import { type StageRun, type Step, type Work, workOf } from '../engine/stage.js';
import { absentOn, SlipwayError } from '../support/errors.js';
import { MINUTE, NotYet, waitFor } from '../support/wait.js';
import { UID_TAG } from '../terraform/part.js';
import { listSnapshots, listVolumes } from './ec2.js';
import type { AwsSession } from './session.js';
import { fromTagList, toTagList } from './tags.js';

// Persistent volumes and their snapshots, which the cluster makes and Terraform never sees.

const CLAIM_TAG = 'kubernetes.io/created-for/pvc/name';
const NAMESPACE_TAG = 'kubernetes.io/created-for/pvc/namespace';
const SOURCE_TAG = 'slipway:copy-of';
const TEARDOWN_TAG = 'slipway:teardown';

export interface DataOwner {
  uid: string;
  /** Of every cluster that this file has built. */
  infraIds: string[];
}

const ownedBy = (infraId: string): Record<string, string> => ({ [`tag:kubernetes.io/cluster/${infraId}`]: 'owned' });

async function claimedVolumes(aws: AwsSession, infraIds: string[]): Promise<Volume[]> {
  const volumes = (await Promise.all(infraIds.map((id) => listVolumes(aws, ownedBy(id))))).flat();
  return volumes.filter(({ Tags, State }) => CLAIM_TAG in fromTagList(Tags) && !State?.startsWith('delet'));
}

async function ownSnapshots(aws: AwsSession, { uid, infraIds }: DataOwner): Promise<Snapshot[]> {
  const lists = await Promise.all(
    [{ [`tag:${UID_TAG}`]: uid }, ...infraIds.map(ownedBy)].map((wanted) => listSnapshots(aws, wanted)),
  );
  return [...new Map(lists.flat().map((snapshot) => [snapshot.SnapshotId, snapshot])).values()];
}

function claimOf({ Tags }: Volume | Snapshot): string {
  const tags = fromTagList(Tags);
  return CLAIM_TAG in tags ? `the claim ${tags[NAMESPACE_TAG]}/${tags[CLAIM_TAG]}` : 'a persistent volume';
}

/**
 * The uninstaller deletes a cluster's volumes, so each gets a snapshot first, without the tags by which the uninstaller
 * would find it. `teardown` marks the snapshots of this one run: those of an earlier, abandoned one are out of date.
 */
export async function finalSnapshots(
  aws: AwsSession,
  infraId: string,
  tags: Record<string, string>,
  teardown: string,
  run: StageRun,
): Promise<Work> {
  const steps = (await claimedVolumes(aws, [infraId])).map((volume): Step => {
    const { [CLAIM_TAG]: claim = '', [NAMESPACE_TAG]: namespace = '' } = fromTagList(volume.Tags);
    const Tags = toTagList({ ...tags, [CLAIM_TAG]: claim, [NAMESPACE_TAG]: namespace, [TEARDOWN_TAG]: teardown });
    const request = {
      VolumeId: volume.VolumeId,
      Description: `Final snapshot of ${claimOf(volume)}`,
      TagSpecifications: [{ ResourceType: 'snapshot' as const, Tags }],
    };
    return {
      change: { action: 'create', address: `snapshot/${volume.VolumeId}`, detail: `keeps ${claimOf(volume)}` },
      run: () => aws.client(EC2Client).send(new CreateSnapshotCommand(request)),
    };
  });
  // It also deletes the cluster's own snapshots. Their copies never go out of date, so one of each is enough.
  const copies = await listSnapshots(aws, { [`tag:${UID_TAG}`]: tags[UID_TAG] ?? '', 'tag-key': SOURCE_TAG });
  const copied = copies.filter(({ State }) => State === 'completed').map(({ Tags }) => fromTagList(Tags)[SOURCE_TAG]);
  for (const { SnapshotId = '' } of await listSnapshots(aws, ownedBy(infraId))) {
    const TagSpecifications = [
      {
        ResourceType: 'snapshot' as const,
        Tags: toTagList({ ...tags, [SOURCE_TAG]: SnapshotId, [TEARDOWN_TAG]: teardown }),
      },
    ];
    const copy = new CopySnapshotCommand({
      SourceRegion: aws.region,
      SourceSnapshotId: SnapshotId,
      Description: `Copy of ${SnapshotId}`,
      TagSpecifications,
    });
    if (!copied.includes(SnapshotId))
      steps.push({
        change: { action: 'create', address: `snapshot/${SnapshotId}`, detail: 'keeps a copy' },
        run: () => whenThereIsRoom(run, () => aws.client(EC2Client).send(copy)),
      });
  }
  if (steps.length === 0) return workOf([]);
  return workOf(steps, () =>
    waitFor({ ...run, what: 'the final snapshots', timeoutMs: 360 * MINUTE }, async () => {
      const snapshots = await listSnapshots(aws, { [`tag:${TEARDOWN_TAG}`]: teardown });
      const failed = snapshots.find(({ State }) => State === 'error');
      if (failed)
        throw new SlipwayError(
          'snapshot',
          `The snapshot of ${failed.VolumeId} failed, so the cluster was left alone: ${failed.StateMessage}`,
        );
      const done = snapshots.filter(({ State }) => State === 'completed').length;
      return done >= steps.length || new NotYet(`${done} of ${steps.length} complete`);
    }),
  );
}

/** AWS copies only 20 snapshots at a time. */
function whenThereIsRoom(run: StageRun, copy: () => Promise<unknown>): Promise<unknown> {
  return waitFor(
    { ...run, what: 'other copies to finish', timeoutMs: 360 * MINUTE },
    async () => (await copy().catch(absentOn('ResourceLimitExceeded', 'IncorrectState'))) ?? new NotYet('AWS is busy'),
  );
}

export async function deleteVolumes(aws: AwsSession, owner: DataOwner): Promise<Step[]> {
  const ec2 = aws.client(EC2Client);
  const [volumes, snapshots] = await Promise.all([claimedVolumes(aws, owner.infraIds), ownSnapshots(aws, owner)]);
  return [
    ...volumes.map(
      (volume): Step => ({
        change: { action: 'delete', address: `volume/${volume.VolumeId}`, detail: claimOf(volume) },
        run: () =>
          ec2.send(new DeleteVolumeCommand({ VolumeId: volume.VolumeId })).catch(absentOn('InvalidVolume.NotFound')),
      }),
    ),
    ...snapshots.map(
      (snapshot): Step => ({
        change: { action: 'delete', address: `snapshot/${snapshot.SnapshotId}`, detail: claimOf(snapshot) },
        run: () =>
          ec2
            .send(new DeleteSnapshotCommand({ SnapshotId: snapshot.SnapshotId }))
            .catch(absentOn('InvalidSnapshot.NotFound')),
      }),
    ),
  ];
}

export async function keptVolumes(aws: AwsSession, owner: DataOwner): Promise<Kept[]> {
  const [volumes, snapshots] = await Promise.all([claimedVolumes(aws, owner.infraIds), ownSnapshots(aws, owner)]);
  return [
    ...volumes.map((volume) => ({ kind: 'volume', id: volume.VolumeId ?? '', reason: `it holds ${claimOf(volume)}` })),
    ...snapshots.map((snapshot) => ({
      kind: 'snapshot',
      id: snapshot.SnapshotId ?? '',
      reason: `it holds ${claimOf(snapshot)}`,
    })),
  ];
}
