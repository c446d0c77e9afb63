/*-------------------------------------------------------------------------
 *
 * list.h
 *	  The stored list of tables to prune.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_LIST_H
#define SNAPCACHE_PRUNE_LIST_H

#include "nodes/pg_list.h"

extern Oid	sc_list_relid(void);
extern bool sc_list_may_have_rows(void);
extern List *sc_listed_tables(void);
extern bool sc_list_add(Oid relid);
extern bool sc_list_remove(Oid relid);
extern void sc_list_tidy(void);

#endif							/* SNAPCACHE_PRUNE_LIST_H */
