/*-------------------------------------------------------------------------
 *
 * removal_note.h
 *	  What the WAL tells a standby about our next prune record.
 *
 * A prune record has only the newest updater that it removes, so replay has to take every
 * older snapshot for harmed.  A note says enough to tell which ones are.  It has only facts
 * about the versions, and nothing that the primary believes about any standby.
 *
 * It is an XLOG_NOOP, which everybody else ignores.  It is logged under the page's cleanup
 * lock, and is about the next prune record for that page.  If there is none after all, a note
 * with no groups follows.
 *
 * WAL is kept in archives.  So any change here needs another NOTE_MAGIC.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_REMOVAL_NOTE_H
#define SNAPCACHE_PRUNE_REMOVAL_NOTE_H

#include "access/xlogdefs.h"
#include "storage/block.h"

#define NOTE_MAGIC 0x53435031	/* "SCP1" */
#define MAX_NOTE_GROUPS 65

/* Covers one or more of the versions that may go */
typedef struct VersionGroup
{
	XLogRecPtr	committed_before;	/* all their updaters have */
	TransactionId inserter;		/* the oldest; invalid if one is frozen */
	TransactionId updater;		/* the newest */
} VersionGroup;

typedef struct RemovalNote
{
	uint32		magic;
	Oid			tablespace;
	Oid			database;
	Oid			filenode;
	BlockNumber block;
	Oid			relid;

	/* One version that does go, for self_check.c */
	TransactionId sample_inserter;
	TransactionId sample_updater;

	VersionGroup groups[MAX_NOTE_GROUPS];	/* as many as the record has room
											 * for */
} RemovalNote;

#endif							/* SNAPCACHE_PRUNE_REMOVAL_NOTE_H */
