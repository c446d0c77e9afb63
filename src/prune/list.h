/*-------------------------------------------------------------------------
 *
 * list.h
 *	  The stored list of tables to prune.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_LIST_H
#define SNAPCACHE_PRUNE_LIST_H

#include "nodes/parsenodes.h"

extern Oid	sc_listed_as(Oid relid);
extern Oid	sc_look_up_listing(Oid relid);
extern List *sc_listed_tables(void);
extern void sc_require_table(Oid relid);
extern bool sc_change_listing(Oid relid, bool listed);
extern void sc_unlist_all(void);
extern void sc_register_label_provider(void);
extern bool sc_is_our_label(const Node *statement);

#endif							/* SNAPCACHE_PRUNE_LIST_H */
