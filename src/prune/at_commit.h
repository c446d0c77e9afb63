/*-------------------------------------------------------------------------
 *
 * at_commit.h
 *	  What follows the commit of a transaction that has listed or dropped tables.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_AT_COMMIT_H
#define SNAPCACHE_PRUNE_AT_COMMIT_H

#include "access/xact.h"
#include "nodes/pg_list.h"

/* If not, there is no need to call sc_tables_at_xact(). */
extern bool sc_has_tables_at_commit;

extern void sc_after_listing(List *members);
extern void sc_before_drop(Oid relid);
extern void sc_tables_at_xact(XactEvent event);

#endif							/* SNAPCACHE_PRUNE_AT_COMMIT_H */
