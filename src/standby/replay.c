/*-------------------------------------------------------------------------
 *
 * replay.c
 *	  Replaying the primary's pruning without needless conflicts.
 *
 * Core has no hook for this, so we stand before the redo functions of two resource managers.
 * A prune record that follows a note of our worker's is compared with the snapshots on this
 * server, and only those that may see a removed version are waited for.  The primary's idea of
 * those snapshots plays no part.  Whatever is in doubt is left to core.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/heapam_xlog.h"
#include "access/xlog_internal.h"
#include "access/xlogutils.h"
#include "catalog/pg_control.h"
#include "storage/procarray.h"
#include "storage/standby.h"
#include "utils/memutils.h"

#include "compat.h"
#include "prune/recheck_scans.h"
#include "prune/removal_note.h"
#include "settings.h"
#include "standby/conflicts.h"
#include "standby/per_backend.h"
#include "standby/replay.h"

typedef struct PendingNote
{
	int			ngroups;		/* zero if the place is free */
	RemovalNote note;
} PendingNote;

static void (*next_xlog_redo) (XLogReaderState *record) = NULL;
static void (*next_heap2_redo) (XLogReaderState *record) = NULL;

/* A database has one worker, and that has one page locked. */
static PendingNote *pending = NULL;
static int	npending = 0;

static PendingNote *
find_pending(Oid database)
{
	for (int i = 0; i < npending; i++)
	{
		if (pending[i].ngroups > 0 && pending[i].note.database == database)
			return &pending[i];
	}
	return NULL;
}

static void
forget_note(PendingNote *entry)
{
	entry->ngroups = 0;
	while (npending > 0 && pending[npending - 1].ngroups == 0)
		npending--;
}

static void
take_note(const char *data, Size length)
{
	RemovalNote head;
	PendingNote *entry;

	if (length < offsetof(RemovalNote, groups) || length > sizeof(RemovalNote))
		return;
	memcpy(&head, data, offsetof(RemovalNote, groups));
	if (head.magic != NOTE_MAGIC)
		return;

	if (pending == NULL)
		pending = MemoryContextAlloc(TopMemoryContext, MAX_PRUNE_WORKERS * sizeof(PendingNote));
	entry = find_pending(head.database);
	if (entry != NULL)
		forget_note(entry);

	for (entry = pending; entry < pending + npending && entry->ngroups > 0;)
		entry++;
	if (entry == pending + MAX_PRUNE_WORKERS)
		return;

	memcpy(&entry->note, data, length);
	entry->ngroups = (int) ((length - offsetof(RemovalNote, groups)) / sizeof(VersionGroup));
	if (entry->ngroups > 0 && entry == pending + npending)
		npending++;
}

static void
redo_xlog(XLogReaderState *record)
{
	uint8		info = XLogRecGetInfo(record) & ~XLR_INFO_MASK;

	if (info == XLOG_NOOP)
		take_note(XLogRecGetData(record), XLogRecGetDataLen(record));

	/*
	 * The primary has stopped, and may have lost the record that a note was
	 * for.
	 */
	else if (info == XLOG_CHECKPOINT_SHUTDOWN || info == XLOG_END_OF_RECOVERY)
		npending = 0;
	next_xlog_redo(record);
}

static inline bool
is_prune_record(uint8 operation)
{
#if PG_VERSION_NUM >= 170000
	return operation == XLOG_HEAP2_PRUNE_ON_ACCESS;
#else
	return operation == XLOG_HEAP2_PRUNE;
#endif
}

/* Where a prune record has its conflict horizon, unaligned; or NULL */
static char *
find_horizon(XLogReaderState *record)
{
	char	   *data = XLogRecGetData(record);

#if PG_VERSION_NUM >= 170000
	uint8		flags = ((xl_heap_prune *) data)->flags;

	if ((flags & XLHP_HAS_CONFLICT_HORIZON) == 0 || (flags & (XLHP_IS_CATALOG_REL | XLHP_HAS_FREEZE_PLANS)) != 0)
		return NULL;
	return data + SizeOfHeapPrune;
#else
	return data;
#endif
}

static void
apply_note(XLogReaderState *record, SC_LOCATOR locator, BlockNumber block)
{
	PendingNote *entry = find_pending(sc_database_of(locator));
	const RemovalNote *note = entry != NULL ? &entry->note : NULL;
	char	   *place = find_horizon(record);
	TransactionId horizon = InvalidTransactionId;
	TransactionId newest;

	if (note == NULL || note->block != block || note->filenode != sc_filenode_of(locator) ||
		note->tablespace != sc_tablespace_of(locator))
		return;

	if (place != NULL)
		memcpy(&horizon, place, sizeof(horizon));
	newest = note->groups[0].updater;
	for (int i = 1; i < entry->ngroups; i++)
	{
		if (TransactionIdFollows(note->groups[i].updater, newest))
			newest = note->groups[i].updater;
	}
	if (InHotStandby && TransactionIdPrecedes(horizon, newest) && !sc_announce_unseen_gaps(note, newest))
		sc_raise_snapshot_conflict(newest, locator);

	/*
	 * Core's function may have removed more than it was asked to, by its own
	 * horizon.  What we change is replay's own copy of the record.
	 */
	if (InHotStandby && TransactionIdIsValid(horizon) && TransactionIdPrecedesOrEquals(horizon, newest) &&
		sc_resolve_conflicts(note, entry->ngroups, horizon))
		memset(place, 0, sizeof(horizon));
	forget_note(entry);
}

static void
redo_heap2(XLogReaderState *record)
{
	uint8		operation = XLogRecGetInfo(record) & XLOG_HEAP_OPMASK;
	SC_LOCATOR	locator;
	BlockNumber block;

	if (npending > 0 && is_prune_record(operation))
	{
		XLogRecGetBlockTag(record, 0, &locator, NULL, &block);
		apply_note(record, locator, block);
	}
	else if (operation == XLOG_HEAP2_VISIBLE)
	{
		XLogRecGetBlockTag(record, 1, &locator, NULL, &block);
		sc_count_all_visible(sc_filenode_of(locator));
	}
	next_heap2_redo(record);
}

void
sc_replay_attach(void)
{
	if (!sc_may_be_standby)
		return;

	next_xlog_redo = RmgrTable[RM_XLOG_ID].rm_redo;
	RmgrTable[RM_XLOG_ID].rm_redo = redo_xlog;
	next_heap2_redo = RmgrTable[RM_HEAP2_ID].rm_redo;
	RmgrTable[RM_HEAP2_ID].rm_redo = redo_heap2;
}
