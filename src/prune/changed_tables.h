/*-------------------------------------------------------------------------
 *
 * changed_tables.h
 *	  The tables to be pruned that have changes of which no worker was told.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_CHANGED_TABLES_H
#define SNAPCACHE_PRUNE_CHANGED_TABLES_H

#include "prune/databases.h"

extern void sc_changed_tables_shmem_request(void);
extern void sc_changed_tables_shmem_init(void);
extern void sc_note_table(PrunedDatabase *database, Oid relid);
extern void sc_take_tables(PrunedDatabase *database, void (*take) (Oid relid, TransactionId changed_before));

#endif							/* SNAPCACHE_PRUNE_CHANGED_TABLES_H */
