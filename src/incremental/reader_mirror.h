/*-------------------------------------------------------------------------
 *
 * reader_mirror.h
 *	  A backend's own copy of a list of xids, as a plain array.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_READER_MIRROR_H
#define SNAPCACHE_READER_MIRROR_H

#include "incremental/xid_list.h"

/* While a block has more than one user, it is only ever appended to. */
typedef struct XidBlock
{
	int			users;
	int			capacity;
	TransactionId xids[FLEXIBLE_ARRAY_MEMBER];
} XidBlock;

typedef struct Mirror
{
	XidBlock   *block;
	int			count;
	int			unchanged;		/* how many xids the last update left in place */
	uint64		version;		/* the count that came with "at"; 0 if none */
	ListPosition at;
	TransactionId left_out;		/* the newest of this backend's xids, if any */

	/* The block before, and how many of its xids are the same */
	XidBlock   *spare;
	int			spare_agreeing;
} Mirror;

extern bool sc_mirror_update(Mirror *mirror, const XidList *list,
							 const ListPosition *at, uint64 version,
							 const TransactionId *own, int nown);

static inline void
sc_block_release(XidBlock *block)
{
	if (block != NULL && --block->users == 0)
		free(block);
}

#endif							/* SNAPCACHE_READER_MIRROR_H */
