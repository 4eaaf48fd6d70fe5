import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { SSMClient, StartSessionCommand, TerminateSessionCommand } from '@aws-sdk/client-ssm';
import compare from 'semver/functions/compare.js';
import { SlipwayError } from '../support/errors.js';
import { findProgram, startProgram } from '../support/process.js';
import { SECOND } from '../support/wait.js';
import type { AwsSession } from './session.js';

const PLUGIN = 'session-manager-plugin';
/** The first release that takes the session's token from the environment, where other users cannot read it. */
const OLDEST_PLUGIN = '1.2.536';
const RESPONSE_VARIABLE = 'AWS_SSM_START_SESSION_RESPONSE';
const INSTALL =
  'https://docs.aws.amazon.com/systems-manager/latest/userguide/session-manager-working-with-install-plugin.html';

export async function findPlugin(): Promise<{ path: string; version: string }> {
  const path = await findProgram(PLUGIN);
  const hint = `Install ${OLDEST_PLUGIN}.0 or later: ${INSTALL}`;
  if (!path)
    throw new SlipwayError(
      'missing-program',
      `${PLUGIN} is not on PATH, and the tunnel to a private cluster needs it.`,
      { hint },
    );
  const child = startProgram(path, ['--version']);
  const [said] = await Promise.all([text(child.process.stdout), child.exited]);
  const version = /^\d+\.\d+\.\d+/.exec(said)?.[0];
  if (version && compare(version, OLDEST_PLUGIN) >= 0) return { path, version: said.trim() };
  throw new SlipwayError(
    'missing-program',
    `${PLUGIN} ${said.trim()} is too old: it takes a session's token only as an argument.`,
    { hint },
  );
}

export interface PortForward {
  /** A loopback port that leads to the remote host. */
  port: number;
  /** Resolves when the session has ended, for whatever reason. */
  ended: Promise<void>;
  close: () => Promise<void>;
}

/** One Session Manager session from a loopback port, through the instance, to `host:port`. */
export async function forwardPort(
  aws: AwsSession,
  plugin: string,
  instanceId: string,
  host: string,
  port: string,
): Promise<PortForward> {
  const ssm = aws.client(SSMClient);
  // With no local port, the plugin takes a free one and prints it.
  const request = {
    Target: instanceId,
    DocumentName: 'AWS-StartPortForwardingSessionToRemoteHost',
    Parameters: { host: [host], portNumber: [port] },
  };
  const { SessionId, StreamUrl, TokenValue } = await ssm.send(new StartSessionCommand(request));
  const endpoint = process.env.AWS_ENDPOINT_URL_SSM ?? aws.endpoint ?? `https://ssm.${aws.region}.amazonaws.com`;
  const child = startProgram(
    plugin,
    [RESPONSE_VARIABLE, aws.region, 'StartSession', '', JSON.stringify(request), endpoint],
    {
      env: { ...(await aws.env()), [RESPONSE_VARIABLE]: JSON.stringify({ SessionId, StreamUrl, TokenValue }) },
    },
  );
  const end = async (): Promise<void> => {
    // A session that cannot be ended here times out on its own.
    await ssm.send(new TerminateSessionCommand({ SessionId })).catch(() => {});
  };
  const ended = child.exited.then(end, end);
  const close = (): Promise<void> => {
    child.process.kill('SIGKILL');
    return ended;
  };

  const said: string[] = [];
  const deadline = setTimeout(() => void close(), 30 * SECOND);
  const opened = new Promise<number>((resolve) => {
    for (const input of [child.process.stdout, child.process.stderr]) {
      createInterface({ input }).on('line', (line) => {
        const local = /^Port (\d+) opened/.exec(line)?.[1];
        if (local) resolve(Number(local));
        else if (line.trim() && said.length < 10) said.push(line.trim());
      });
    }
  });
  const local = await Promise.race([opened, ended]).finally(() => clearTimeout(deadline));
  if (local) return { port: local, ended, close };
  throw new SlipwayError('tunnel', `${PLUGIN} opened no port: ${said.join(' ') || 'it said nothing'}`, {
    transient: true,
  });
}
