/*-------------------------------------------------------------------------
 *
 * list_table.h
 *	  The list as version 1.2 of the SQL objects stores it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_LIST_TABLE_H
#define SNAPCACHE_PRUNE_LIST_TABLE_H

#include "nodes/pg_list.h"

extern Oid	sc_list_relid(void);
extern bool sc_read_list_table(bool wait, List **tables);
extern bool sc_change_list_table(Oid relid, bool listed);

#endif							/* SNAPCACHE_PRUNE_LIST_TABLE_H */
