// The queue systems, each used through its public interface and with its own defaults.
// They connect as the PG* variables say, and create their tables when they first start.

import { setTimeout as sleep } from 'node:timers/promises';

import { Logger, run } from 'graphile-worker';
import PgBoss from 'pg-boss';

/**
 * @typedef {object} Queue
 * @property {(id: string) => Promise<unknown>} add
 * @property {() => Promise<unknown>} stop waits for the jobs that have begun
 * @property {string} unfinished a query for the jobs that the system has not marked as done
 *
 * @typedef {(workers: number, handle: (id: string) => Promise<void>) => Promise<Queue>} System
 */

/** @type {System} */
async function graphileWorker(workers, handle) {
  const runner = await run({
    concurrency: workers,
    noHandleSignals: true,
    logger: new Logger(() => () => {}),
    taskList: { job: (payload) => handle(/** @type {{id: string}} */ (payload).id) },
  });

  return {
    add: (id) => runner.addJob('job', { id }),
    stop: () => runner.stop(),
    unfinished: 'SELECT FROM graphile_worker.jobs',
  };
}

/**
 * Its work() asks for jobs at most twice a second, so each worker here fetches for itself.
 * @type {System}
 */
async function pgBoss(workers, handle) {
  const boss = new PgBoss({});
  let isStopping = false;

  async function work() {
    while (!isStopping) {
      /** @type {PgBoss.Job<{id: string}>[]} */
      const [job] = await boss.fetch('jobs');

      if (job === undefined) {
        await sleep(5);
        continue;
      }
      await handle(job.data.id);
      await boss.complete('jobs', job.id);
    }
  }

  await boss.start();
  await boss.createQueue('jobs');
  const loops = Array.from({ length: workers }, work);

  return {
    add: (id) => boss.send('jobs', { id }),
    stop: async () => {
      isStopping = true;
      await Promise.all(loops);
      await boss.stop({ graceful: false });
    },
    unfinished: "SELECT FROM pgboss.job WHERE state <> 'completed'",
  };
}

/** @type {Record<string, System>} */
export const systems = { 'graphile-worker': graphileWorker, 'pg-boss': pgBoss };
