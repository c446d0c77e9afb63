/*-------------------------------------------------------------------------
 *
 * reader_fill.h
 *	  Filling a snapshot from the shared snapshot's lists.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_READER_FILL_H
#define SNAPCACHE_READER_FILL_H

#include "incremental/reader_mirror.h"

/* Blocks that begin with a snapshot's xip and subxip; NULL for an empty one */
typedef struct SnapshotBlocks
{
	XidBlock   *xip;
	XidBlock   *subxip;
} SnapshotBlocks;

extern bool sc_fill_snapshot(Snapshot snapshot, const SharedContents *seen, uint64 version);
extern bool sc_fill_find_blocks(Snapshot snapshot, SnapshotBlocks *blocks);
extern void sc_fill_note_prepare(TransactionId xid);

#endif							/* SNAPCACHE_READER_FILL_H */
