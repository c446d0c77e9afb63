/*-------------------------------------------------------------------------
 *
 * choice.c
 *	  Whether a table is to be pruned.
 *
 * That follows from snapcache.prune, the list and the table's heat.  Each statement that writes
 * asks, so a backend remembers what the list says until list.c invalidates that.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/inval.h"

#include "prune/choice.h"
#include "prune/heat.h"
#include "prune_mode.h"

typedef struct KnownTable
{
	Oid			relid;
	Listing		listing;
} KnownTable;

static HTAB *known_tables = NULL;
static KnownTable last_known;
static uint64 invalidations = 0;

static void
forget_table(Datum arg, Oid relid)
{
	KnownTable *known;
	HASH_SEQ_STATUS scan;

	invalidations++;
	last_known.relid = InvalidOid;
	if (OidIsValid(relid) && relid != ANY_TABLES_LABEL)
	{
		hash_search(known_tables, &relid, HASH_REMOVE, NULL);
		return;
	}

	hash_seq_init(&scan, known_tables);
	while ((known = hash_seq_search(&scan)) != NULL)
		hash_search(known_tables, &known->relid, HASH_REMOVE, NULL);
}

static pg_noinline Listing
find_table(Oid relid)
{
	KnownTable *known;

	if (known_tables == NULL)
	{
		HASHCTL		control = {.keysize = sizeof(Oid),.entrysize = sizeof(KnownTable)};

		known_tables = hash_create("snapcache known tables", 16, &control, HASH_ELEM | HASH_BLOBS);
		CacheRegisterRelcacheCallback(forget_table, 0);
	}

	known = hash_search(known_tables, &relid, HASH_FIND, NULL);
	if (known == NULL)
	{
		uint64		before = invalidations;
		Listing		listing;

		if (!sc_look_up_listing(relid, &listing) || invalidations != before)
			return listing;
		known = hash_search(known_tables, &relid, HASH_ENTER, NULL);
		known->listing = listing;
	}
	last_known = *known;
	return known->listing;
}

pg_attribute_hot Listing
sc_listing_of(Oid relid)
{
	return relid == last_known.relid ? last_known.listing : find_table(relid);
}

pg_attribute_hot Choice
sc_choice_for(Listing listing)
{
	PruneMode	mode = sc_prune_mode();

	if (listing.label == LABEL_NONE)
		return mode == PRUNE_ALL ? CHOICE_IF_HOT : CHOICE_NEVER;
	return listing.label == LABEL_PRUNE && mode != PRUNE_OFF ? CHOICE_ALWAYS : CHOICE_NEVER;
}

pg_attribute_hot Choice
sc_choice_of(Oid relid)
{
	return sc_choice_for(sc_listing_of(relid));
}

/* As things are now */
bool
sc_is_to_be_pruned(Oid relid)
{
	Choice		choice = sc_choice_of(relid);

	return choice == CHOICE_ALWAYS || (choice == CHOICE_IF_HOT && sc_is_hot(relid));
}
