/*-------------------------------------------------------------------------
 *
 * launch.h
 *	  Starting and stopping a database's worker.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_LAUNCH_H
#define SNAPCACHE_PRUNE_LAUNCH_H

#include "nodes/nodes.h"

#include "prune/tables.h"

extern PrunedDatabase *sc_my_database(void);
extern void sc_launch_worker(PrunedDatabase *database);
extern void sc_reload_at_commit(void);
extern Oid	sc_stop_worker_for(const Node *statement);
extern void sc_forget_database_if_dropped(const Node *statement, Oid database);

#endif							/* SNAPCACHE_PRUNE_LAUNCH_H */
