/*-------------------------------------------------------------------------
 *
 * insert_page.c
 *	  Having all backends insert into the same page of a table that is to be pruned.
 *
 * The free space map gives each backend a page of its own, so neighbouring keys end up far
 * apart.  A queue's readers would then change pages for each job that an old transaction has
 * seen, and that they must step over.  Those were inserted before it began.
 *
 * So a backend that has had to find a new page tells the others, who adopt it.  That is only a
 * hint: core checks for room as on any page.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/bufmgr.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "storage/smgr.h"
#include "utils/rel.h"

#include "prune/insert_page.h"

#define NUM_HINTS 256

/* The table's OID, then the block.  Tables that share a place take it from each other. */
static pg_atomic_uint64 *hints = NULL;

/* What this backend has last seen in each */
static uint64 adopted[NUM_HINTS];

void
sc_insert_pages_shmem_request(void)
{
	RequestAddinShmemSpace(NUM_HINTS * sizeof(pg_atomic_uint64));
}

void
sc_insert_pages_shmem_init(void)
{
	bool		found;

	hints = ShmemInitStruct("snapcache insert pages", NUM_HINTS * sizeof(pg_atomic_uint64), &found);
	for (int i = 0; !found && i < NUM_HINTS; i++)
		pg_atomic_init_u64(&hints[i], 0);
}

/* Called before an INSERT, whose lock keeps the table from being truncated */
void
sc_share_insert_page(Relation table)
{
	Oid			relid = RelationGetRelid(table);
	uint32		place = murmurhash32(relid + murmurhash32(MyDatabaseId)) % NUM_HINTS;
	BlockNumber block = RelationGetTargetBlock(table);
	uint64		own = (uint64) relid << 32 | block;
	uint64		hint = pg_atomic_read_u64(&hints[place]);

	if (hint == own)
		adopted[place] = hint;
	else if (hint != adopted[place] && hint >> 32 == relid)
	{
		adopted[place] = hint;
		if ((BlockNumber) hint < RelationGetNumberOfBlocks(table))
			RelationSetTargetBlock(table, (BlockNumber) hint);
	}
	else if (BlockNumberIsValid(block))
	{
		adopted[place] = own;
		pg_atomic_write_u64(&hints[place], own);
	}
}
