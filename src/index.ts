// The public API. The library returns data and emits events; it never prints, prompts or exits.

export { type CheckOptions, type CheckResult, check } from './commands/check.js';
export { type Connection, type ConnectOptions, connect } from './commands/connect.js';
export { type DoctorResult, doctor } from './commands/doctor.js';
export { type DownOptions, type DownResult, down } from './commands/down.js';
export { load } from './commands/load.js';
export { type PlanOptions, plan } from './commands/plan.js';
export { type RenderResult, render } from './commands/render.js';
export { schema } from './commands/schema.js';
export type { ApplyOptions, RunOptions } from './commands/session.js';
export { type StatusResult, status } from './commands/status.js';
export { type SubnetsOptions, type SubnetsResult, subnets } from './commands/subnets.js';
export { type UpOptions, type UpResult, up } from './commands/up.js';
export { type VpnOptions, vpn } from './commands/vpn.js';
export type { Plan, RunEvent, StageState } from './engine/events.js';
export type { ClusterStatus, Diagnosis, Kept, PoolStatus, SignInOptions, SignInPage } from './engine/platform.js';
export type { Action, Change } from './engine/stage.js';
export type { ClusterSpec } from './platforms/registry.js';
export { type ErrorKind, SlipwayError } from './support/errors.js';
export type { Finding, Severity } from './support/findings.js';
export { maskUrlPasswords } from './support/secret.js';
