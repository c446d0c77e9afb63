/*-------------------------------------------------------------------------
 *
 * reader_fill.c
 *	  Filling a snapshot from the shared snapshot's lists.
 *
 * Core refills a few static snapshots over and over.  We remember how much of
 * each one's arrays still agrees with this backend's mirrors of the lists, and
 * copy only the rest.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "cache/subtrans_map.h"
#include "incremental/reader_fill.h"
#include "snapshot_fields.h"

/*
 * Beyond this many subxids a primary's snapshot leaves them out, since every
 * backend would have to follow their changes.  The map has their parents.
 */
#define MAX_COPIED_SUBXIDS 256

typedef enum Part
{
	PART_XIP,
	PART_SUBXIP,
} Part;

#define NUM_PARTS 2

typedef struct Filled
{
	const TransactionId *xip;	/* says which snapshot */
	uint64		version;		/* the count that we gave it */
	int			agreeing[NUM_PARTS];
} Filled;

static Mirror mirrors[NUM_PARTS];

/* Core has three such snapshots, and a library may have more. */
static Filled filled[4];
static int	next_replaced = 0;

/*
 * Should a reader do without a complete list of subxids that it could have?
 *
 * That pays only as long as the map can name the parents.  Once the oldest
 * transaction is about to outlive the map we list the subxids after all,
 * provided that core's snapshot could be as large.
 */
static inline bool
too_many_to_copy(const SharedContents *seen)
{
	int			subxcnt = sc_list_count(&seen->subs);

	return subxcnt > MAX_COPIED_SUBXIDS &&
		(sc_map_covers(seen->xmin, seen->xmax) ||
		 subxcnt > sc_list_count(&seen->tops) * PGPROC_MAX_CACHED_SUBXIDS);
}

static inline Filled *
find_filled(Snapshot snapshot)
{
	for (int i = 0; i < (int) lengthof(filled); i++)
	{
		if (filled[i].xip == snapshot->xip)
			return &filled[i];
	}
	return NULL;
}

/* Core's scan removes the mark, and an import removes the count. */
static inline bool
is_as_we_left_it(Snapshot snapshot, const Filled *record)
{
	return snapshot->snapXactCompletionCount == record->version && SnapshotIsSorted(snapshot);
}

static bool
update_mirror(Part part, const XidList *list, const ListPosition *at, uint64 version,
			  const TransactionId *own, int nown)
{
	Mirror	   *mirror = &mirrors[part];
	bool		done = sc_mirror_update(mirror, list, at, version, own, nown);

	for (int i = 0; i < (int) lengthof(filled); i++)
		filled[i].agreeing[part] = Min(filled[i].agreeing[part], mirror->unchanged);
	return done;
}

/* Bring an array up to its mirror, and return its length. */
static inline int
copy_rest(Filled *record, Part part, TransactionId *xids)
{
	const Mirror *mirror = &mirrors[part];
	int			from = record->agreeing[part];

	if (from < mirror->count)
		memcpy(xids + from, mirror->block->xids + from,
			   (mirror->count - from) * sizeof(TransactionId));
	return record->agreeing[part] = mirror->count;
}

/*
 * Our own xids are left out.  Parallel workers have none here, and so keep
 * their leader's.  Subxids that our PGPROC had no room for stay, which is as
 * harmless as their being past xmax: visibility checks recognize their own
 * transaction first.
 */
static pg_noinline bool
fill_arrays(Snapshot snapshot, const SharedContents *seen, uint64 version,
			bool with_tops, bool with_subs)
{
	Filled	   *record;

	if (with_tops &&
		!update_mirror(PART_XIP, &sc_tops, &seen->tops, version,
					   &MyProc->xid, TransactionIdIsValid(MyProc->xid) ? 1 : 0))
		return false;
	if (with_subs &&
		!update_mirror(PART_SUBXIP, &sc_subs, &seen->subs, version,
					   MyProc->subxids.xids, MyProc->subxidStatus.count))
		return false;

	record = find_filled(snapshot);
	if (record == NULL)
	{
		record = &filled[next_replaced];
		next_replaced = (next_replaced + 1) % (int) lengthof(filled);
		*record = (Filled)
		{
			.xip = snapshot->xip
		};
	}
	else if (!is_as_we_left_it(snapshot, record))
		*record = (Filled)
	{
		.xip = snapshot->xip
	};

	record->version = version;
	sc_snapshot_set_counts(snapshot,
						   with_tops ? copy_rest(record, PART_XIP, snapshot->xip) : 0,
						   with_subs ? copy_rest(record, PART_SUBXIP, snapshot->subxip) : 0);
	return true;
}

/*
 * Fill a snapshot, given a whole copy of the shared snapshot's contents and
 * its version.  On failure the snapshot is untouched.
 */
pg_attribute_hot bool
sc_fill_snapshot(Snapshot snapshot, const SharedContents *seen, uint64 version)
{
	bool		overflowed = sc_shared_is_overflowed(seen);
	bool		with_tops = sc_list_count(&seen->tops) > 0;
	bool		with_subs = sc_list_count(&seen->subs) > 0;

	if (with_subs && !seen->recovery && (overflowed || too_many_to_copy(seen)))
	{
		overflowed = true;
		with_subs = false;
	}

	if (!with_tops && !with_subs)
		sc_snapshot_set_counts(snapshot, 0, 0);
	else if (!fill_arrays(snapshot, seen, version, with_tops, with_subs))
		return false;

	sc_snapshot_set_bounds(snapshot, sc_shared_my_xmin(seen), seen->xmax, overflowed, seen->recovery);
	sc_snapshot_set_version(snapshot, version);
	sc_mark_as_ours(snapshot, true);
	return true;
}

/*
 * Find a static snapshot's xids in the mirrors, unless these have moved on.
 */
bool
sc_fill_find_blocks(Snapshot snapshot, SnapshotBlocks *blocks)
{
	const Filled *record = find_filled(snapshot);

	if (record == NULL || !is_as_we_left_it(snapshot, record) ||
		record->agreeing[PART_XIP] < (int) snapshot->xcnt ||
		record->agreeing[PART_SUBXIP] < snapshot->subxcnt)
		return false;

	blocks->xip = snapshot->xcnt > 0 ? mirrors[PART_XIP].block : NULL;
	blocks->subxip = snapshot->subxcnt > 0 ? mirrors[PART_SUBXIP].block : NULL;
	return true;
}

/*
 * This backend's transaction has become a prepared one, which it must now see.
 */
void
sc_fill_note_prepare(TransactionId xid)
{
	for (int part = 0; part < NUM_PARTS; part++)
	{
		if (TransactionIdIsValid(mirrors[part].left_out) && !xid_before(mirrors[part].left_out, xid))
			mirrors[part].version = 0;
	}
}
