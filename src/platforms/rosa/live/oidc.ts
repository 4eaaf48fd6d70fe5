import { NO_WORK, type Stage, type Step, workOf } from '../../../engine/stage.js';
import { OcmError } from '../../../ocm/client.js';
import { caution, fault, type Problem } from '../../../support/findings.js';
import { MINUTE, NotYet, waitFor } from '../../../support/wait.js';
import type { Rosa } from './context.js';

const ADDRESS = 'ocm/oidc-config';

/** The managed OIDC configuration. It has no name in OCM, so only the record ties it to this cluster. */
export function oidcStage(rosa: Rosa): Stage {
  const { ocm, memory } = rosa;
  const exists = async (): Promise<boolean> => {
    const { oidc } = memory.get();
    return !!oidc && !!(await ocm.find(`/oidc_configs/${oidc.id}`));
  };
  const create: Step = {
    change: { action: 'create', address: ADDRESS },
    run: async () => {
      const before = memory.get().oidcRequestedAt;
      await memory.set({ oidcRequestedAt: new Date().toISOString() });
      const made = await ocm
        .post<{ id: string; issuer_url: string }>('/oidc_configs', { managed: true })
        .catch(async (error: unknown) => {
          if (error instanceof OcmError && !error.transient) await memory.set({ oidcRequestedAt: before });
          throw error;
        });
      await memory.set({
        oidcRequestedAt: undefined,
        oidc: { id: made.id, issuer: made.issuer_url.replace(/^https:\/\//, '') },
      });
    },
  };
  const readThumbprint = async (): Promise<void> => {
    const { oidc } = memory.get();
    if (!oidc || oidc.thumbprint) return;
    const { thumbprint } = await ocm.ask<{ thumbprint: string }>('/aws_inquiries/oidc_thumbprint', {
      oidc_config_id: oidc.id,
    });
    await memory.set({ oidc: { ...oidc, thumbprint } });
  };

  return {
    name: 'oidc',
    needs: [],
    plan: async () => {
      if (await exists()) return workOf([], readThumbprint);
      const gone = memory.get().oidc;
      if (!gone) return { ...workOf([create], readThumbprint), problems: possibleOrphan(rosa) };
      // A new issuer would replace the OIDC provider, which a plan made with the old one does not show.
      return {
        changes: [],
        problems: [
          fault(
            'oidc-missing',
            [],
            `The OIDC configuration ${gone.id} is gone from OCM.`,
            'Run "slipway down", then "slipway up".',
          ),
        ],
      };
    },
    planRemoval: async (run) => {
      const forget = (): Promise<void> => memory.set({ oidc: undefined, oidcRequestedAt: undefined });
      if (!(await exists())) return { ...NO_WORK, problems: possibleOrphan(rosa), apply: forget };
      const remove = (): Promise<unknown> =>
        // OCM refuses for a short while after the cluster has gone.
        waitFor({ ...run, what: 'OCM to release the OIDC configuration', timeoutMs: 5 * MINUTE }, () =>
          ocm.delete(`/oidc_configs/${memory.get().oidc?.id}`).catch((error: unknown) => {
            if (error instanceof OcmError && (error.status === 400 || error.status === 409))
              return new NotYet(error.reason ?? '');
            throw error;
          }),
        );
      return workOf([{ change: { action: 'delete', address: ADDRESS }, run: remove }], forget);
    },
  };
}

function possibleOrphan({ memory }: Rosa): Problem[] {
  const when = memory.get().oidcRequestedAt;
  if (!when) return [];
  const message = `A run asked OCM for an OIDC configuration at ${when} and never saw the answer, so an unused one may exist.`;
  return [
    caution(
      'possible-orphan',
      [],
      message,
      'Slipway cannot prove which it is. Look for it with "rosa list oidc-config".',
    ),
  ];
}
