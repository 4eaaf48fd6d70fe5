import type { Diagnosis } from '../engine/platform.js';
import { platforms } from '../platforms/registry.js';
import type { Finding } from '../support/findings.js';
import { loadCluster } from './load.js';

export interface DoctorResult {
  ok: boolean;
  checks: Diagnosis[];
  findings: Finding[];
}

/** Looks for the programs that a run needs. Given a file, it also tries that cluster's credentials. */
export async function doctor(file?: string): Promise<DoctorResult> {
  const loaded = file === undefined ? undefined : loadCluster(file);
  const all = await Promise.all(
    (loaded ? [loaded.platform] : platforms).map((platform) => platform.diagnose(loaded?.spec)),
  );
  const checks = [...new Map(all.flat().map((check) => [check.name, check])).values()];
  return { ok: checks.every((check) => check.ok), checks, findings: loaded?.findings ?? [] };
}
