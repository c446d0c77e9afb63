/*-------------------------------------------------------------------------
 *
 * list.h
 *	  The stored list of tables to prune.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_LIST_H
#define SNAPCACHE_PRUNE_LIST_H

#include "catalog/pg_seclabel.h"
#include "nodes/parsenodes.h"

/* An invalidation of this relation says that any table's listing may have changed. */
#define ANY_TABLES_LABEL SecLabelRelationId

typedef enum Label
{
	LABEL_NONE,
	LABEL_PRUNE,
	LABEL_EXCLUDE,
} Label;

typedef struct Listing
{
	/* The table's own, or else an ancestor's, or else one of their schemas' */
	Label		label;

	/* The table that has that label; otherwise the one at the top */
	Oid			counted_as;
} Listing;

extern bool sc_look_up_listing(Oid relid, Listing *listing);
extern List *sc_listed_tables(void);
extern void sc_require_table(Oid relid);
extern bool sc_change_listing(Oid catalog, Oid object, bool listed);
extern void sc_announce_listings(void);
extern void sc_unlist_all(void);
extern void sc_register_label_provider(void);
extern bool sc_is_our_label(const Node *statement);

#endif							/* SNAPCACHE_PRUNE_LIST_H */
