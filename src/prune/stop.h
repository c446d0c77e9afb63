/*-------------------------------------------------------------------------
 *
 * stop.h
 *	  Stopping a worker for a command that needs its database.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_STOP_H
#define SNAPCACHE_PRUNE_STOP_H

#include "nodes/nodes.h"

extern Oid	sc_stop_worker_for(const Node *statement);
extern void sc_forget_database(Oid database);

#endif							/* SNAPCACHE_PRUNE_STOP_H */
