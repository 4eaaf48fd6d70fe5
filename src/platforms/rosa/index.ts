import type { Platform } from '../../engine/platform.js';
import { API_VERSION } from '../../spec/common.js';
import { renderRosa } from './render.js';
import { checkRosa, checkRosaChange } from './rules.js';
import { type RosaSpec, rosaSchema } from './spec.js';

export const rosaHcp: Platform<RosaSpec> = {
  name: 'rosa-hcp',
  schema: rosaSchema,
  example: { apiVersion: API_VERSION, name: 'example', platform: 'rosa-hcp', version: '4.20', region: 'us-east-1' },
  check: checkRosa,
  checkChange: checkRosaChange,
  render: renderRosa,
  open: async (spec, options) => (await import('./live/open.js')).openRosa(spec, options),
  diagnose: async (spec) => (await import('./live/diagnose.js')).diagnoseRosa(spec),
};
