// usage: node drive.js SYSTEM WORKERS (seconds | jobs) AMOUNT
//
// Keeps a queue busy, and prints its rate as pgbench does.  Each job adds the next, so a few are
// always waiting.  It fails unless each job was done exactly once.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { performance } from 'node:perf_hooks';
import { argv, stdout } from 'node:process';
import { setTimeout as sleep } from 'node:timers/promises';

import pg from 'pg';

import { systems } from './systems.js';

const WAITING = 20;
const WARM_UP_MS = 500;

// For so long no job may be done, before the rest count as lost.
const PATIENCE_MS = 60_000;

const [name, workers, unit, amount] = argv.slice(2);

/** @type {Set<string>} */
const pending = new Set();
/** @type {string[]} */
const unexpected = [];
let done = 0;
let lastDone = performance.now();
let isDraining = false;

async function addJob() {
  const id = randomUUID();

  pending.add(id);
  await queue.add(id);
}

/** @param {string} id */
async function handle(id) {
  if (!pending.delete(id)) unexpected.push(id);
  done++;
  lastDone = performance.now();
  if (!isDraining) await addJob();
}

/** @param {() => boolean} condition */
async function until(condition) {
  while (!condition()) {
    assert(performance.now() - lastDone < PATIENCE_MS, `${pending.size} jobs are not being done`);
    await sleep(10);
  }
}

const queue = await systems[name](Number(workers), handle);
await Promise.all(Array.from({ length: WAITING + Number(workers) }, addJob));
await sleep(WARM_UP_MS);

const [began, doneBefore] = [performance.now(), done];
await until(() => (unit === 'jobs' ? done : (performance.now() - began) / 1000) >= Number(amount));
const rate = ((done - doneBefore) * 1000) / (performance.now() - began);

isDraining = true;
await until(() => pending.size === 0);
await queue.stop();
assert.deepEqual(unexpected, [], 'jobs were done twice');

// graphile-worker does not wait for the deletion of a job that is done.
const client = new pg.Client();
await client.connect();
while ((await client.query(queue.unfinished)).rowCount !== 0) {
  assert(performance.now() - lastDone < PATIENCE_MS, 'jobs that were done are still in the queue');
  await sleep(10);
}
await client.end();

stdout.write(`number of transactions actually processed: ${done}\ntps = ${rate}\n`);
