/*-------------------------------------------------------------------------
 *
 * fill.h
 *	  Filling a snapshot from the entry's lists.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_FILL_H
#define SNAPCACHE_FILL_H

#include "cache/entry.h"
#include "cache/mirror.h"

/* Blocks that begin with a snapshot's xip and subxip; NULL for an empty one */
typedef struct SnapshotBlocks
{
	XidBlock   *xip;
	XidBlock   *subxip;
} SnapshotBlocks;

extern bool sc_fill_snapshot(Snapshot snapshot, const EntryContents *seen, uint64 version);
extern bool sc_fill_find_blocks(Snapshot snapshot, SnapshotBlocks *blocks);
extern void sc_fill_note_prepare(TransactionId xid);

#endif							/* SNAPCACHE_FILL_H */
