/*-------------------------------------------------------------------------
 *
 * choice.h
 *	  Whether a table is to be pruned.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_CHOICE_H
#define SNAPCACHE_PRUNE_CHOICE_H

#include "prune/list.h"

typedef enum Choice
{
	CHOICE_NEVER,
	CHOICE_IF_HOT,
	CHOICE_ALWAYS,
} Choice;

extern Listing sc_listing_of(Oid relid);
extern Choice sc_choice_for(Listing listing);
extern Choice sc_choice_of(Oid relid);
extern bool sc_is_to_be_pruned(Oid relid);

#endif							/* SNAPCACHE_PRUNE_CHOICE_H */
