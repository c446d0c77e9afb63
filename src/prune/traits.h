/*-------------------------------------------------------------------------
 *
 * traits.h
 *	  What must be known of a table to tell whether it is held.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_TRAITS_H
#define SNAPCACHE_PRUNE_TRAITS_H

#include "utils/rel.h"

#include "hold/table_hold.h"

extern TableTraits sc_table_traits(Relation table, bool with_lockers);
extern TableTraits sc_combined_traits(Oid relid, bool with_lockers);

#endif							/* SNAPCACHE_PRUNE_TRAITS_H */
