/*-------------------------------------------------------------------------
 *
 * sample_probe.c
 *	  Time what a stock server does for a statement and the cache does not.
 *
 * The work is done once more, on a snapshot that no query uses.  It is side
 * work: a sample in which anything fails is dropped.  So is one that lost the
 * CPU in a step that has no reason to sleep.  Such a step is short, and being
 * scheduled again takes longer on any clock.
 *
 * One trace remains, since an SLRU can't be read without it: the lookups count
 * in pg_stat_slru, and bring pages of pg_subtrans into its buffers.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/heapam.h"
#include "pgstat.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

#include "advice/activity.h"
#include "advice/sample.h"
#include "attach.h"
#include "overflow/resolve_gain.h"
#include "overflow/resolve_limits.h"
#include "overflow/result_cache.h"
#include "settings.h"
#include "side_work.h"
#include "snapshot_fields.h"
#include "state.h"

/* A scan with cold CPU caches takes at most so many times a repeated one. */
#define MAX_COLD_FACTOR 4

/* Reading through so many xids stands in for the cache's binary search. */
#define BISECTION_XIDS 32

/* So many searches are enough to time one. */
#define TIMED_SEARCHES 32

/* The pages of so many xids fit in the buffers of pg_subtrans, however few. */
#define RESIDENT_XIDS 8

typedef struct Probe
{
	QueryDesc  *query;
	SnapshotData snapshot;		/* as the plan ran with it */
	bool		alone;			/* has no other statement started since? */
	double	   *sample;
	bool		lost_cpu;
} Probe;

static SnapshotData private_snapshot = {.snapshot_type = SNAPSHOT_MVCC};

/* The xids of the last sample that needed pg_subtrans */
static RowXids earlier_rows;

/* The time of a step that should not have left the CPU */
static double
time_taken(Probe *probe, const Stopwatch *watch)
{
	if (sc_stopwatch_lost_cpu(watch))
		probe->lost_cpu = true;
	return sc_stopwatch_time(watch);
}

static double
time_scan(Probe *probe)
{
	Stopwatch	watch;

	sc_scan_privately(&private_snapshot, &watch);
	return time_taken(probe, &watch);
}

/* Overwrites the private snapshot's arrays. */
static double
time_copy(Probe *probe)
{
	Snapshot	snapshot = &probe->snapshot;
	int			xcnt = Min((int) snapshot->xcnt, GetMaxSnapshotXidCount());
	int			subxcnt = Min(snapshot->subxcnt, GetMaxSnapshotSubxidCount());
	Stopwatch	watch;

	sc_stopwatch_start(&watch, "copy");
	if (xcnt > 0)
		memcpy(private_snapshot.xip, snapshot->xip, xcnt * sizeof(TransactionId));
	if (subxcnt > 0 && snapshot->subxip != NULL)
		memcpy(private_snapshot.subxip, snapshot->subxip, subxcnt * sizeof(TransactionId));
	sc_stopwatch_stop(&watch);

	return time_taken(probe, &watch);
}

static void
check_xids(const TransactionId *xids, int count, Snapshot snapshot,
		   Stopwatch *watch, const char *step)
{
	sc_stopwatch_start(watch, step);
	for (int i = 0; i < count; i++)
		(void) XidInMVCCSnapshot(xids[i], snapshot);
	sc_stopwatch_stop(watch);
}

/* The time of one check against a snapshot that has not overflowed */
static double
time_search(Probe *probe, const RowXids *rows, Snapshot snapshot)
{
	int			count = Min(rows->count, TIMED_SEARCHES);
	double		elapsed[2];

	for (int i = 0; i < 2; i++)
	{
		Stopwatch	watch;

		check_xids(rows->xids, count, snapshot, &watch, "search");
		elapsed[i] = time_taken(probe, &watch);
	}

	return Min(elapsed[0], elapsed[1]) / count;
}

/*
 * The same for one that has.  The statement has just brought in the pages, but
 * they need not all fit, and a lookup that has to read one may sleep.
 */
static double
time_lookup(const RowXids *rows, Snapshot snapshot)
{
	Stopwatch	watch;

	check_xids(rows->xids, rows->count, snapshot, &watch, "lookup");
	return sc_stopwatch_time(&watch) / rows->count;
}

/* The same with all pages in memory.  We go round a few xids, so that they are. */
static double
time_resident_lookup(const RowXids *rows, Snapshot snapshot)
{
	RowXids		few = {.count = Min(rows->count, TIMED_SEARCHES)};

	for (int i = 0; i < few.count; i++)
		few.xids[i] = rows->xids[i % RESIDENT_XIDS];
	for (int i = 0; i < RESIDENT_XIDS; i++)
		(void) XidInMVCCSnapshot(few.xids[i], snapshot);
	return time_lookup(&few, snapshot);
}

/*
 * The time that one check spends on reading pages of pg_subtrans that a repeat
 * would find in memory.  Try the xids of an earlier statement: their pages are
 * as likely to be gone as the next one's.
 */
static double
time_subtrans_read(const RowXids *rows, Snapshot snapshot)
{
	RowXids		earlier = earlier_rows;
	double		result = 0;

	/* If these can't be read, don't try them again. */
	earlier_rows = *rows;

	if (earlier.count > 0)
	{
		result = time_lookup(&earlier, snapshot);
		result -= time_lookup(&earlier, snapshot);
	}

	return result;
}

/*
 * How many subxids would an overflowed snapshot list once resolved?  Returns -1
 * if it would be left as it is.  A standby can't tell without doing the work,
 * and assumes the fewest that overflow.
 */
static int
resolved_length(Snapshot snapshot)
{
	int			kept = snapshot->takenDuringRecovery ? snapshot->subxcnt : 0;
	int64		added = snapshot->takenDuringRecovery ? PGPROC_MAX_CACHED_SUBXIDS :
		sc_count_subxids();

	if (added > Min(SC_RESOLVE_LIMIT, GetMaxSnapshotSubxidCount() - kept) ||
		snapshot->xcnt + kept > SC_RESOLVE_MAX_RUNNING)
		return -1;
	return kept + (int) added;
}

/* time_search() of such a list.  Overwrites the private snapshot's subxids. */
static double
time_resolved_search(Probe *probe, const RowXids *rows, Snapshot snapshot, int length)
{
	SnapshotData resolved = *snapshot;

	memset(private_snapshot.subxip, 0, length * sizeof(TransactionId));
	sc_snapshot_resolve(&resolved, private_snapshot.subxip, length);
	return time_search(probe, rows, &resolved);
}

static void
probe_visibility(Probe *probe, Snapshot snapshot)
{
	double	   *sample = probe->sample;
	SnapshotData reduced = *snapshot;
	RowXids		rows;
	double		search_time;
	int			length = -1;

	if (snapshot->suboverflowed && snapcache_core == NULL)
	{
		length = resolved_length(snapshot);
		sample[MEASURE_UNRESOLVABLE] = (length < 0);
	}

	sample[MEASURE_UNCOUNTED] = !pgstat_track_counts;
	sc_sample_rows(probe->query->planstate, probe->alone, snapshot, &rows);
	if (rows.count == 0)
		return;

	/* Take away what the cache does, step by step: first pg_subtrans. */
	if (snapshot->suboverflowed)
		sc_snapshot_resolve(&reduced, reduced.subxip, snapshot->takenDuringRecovery ? reduced.subxcnt : 0);
	search_time = time_search(probe, &rows, &reduced);

	if (snapshot->suboverflowed)
	{
		double		repeated = time_lookup(&rows, snapshot);
		double		earlier_reads = time_subtrans_read(&rows, snapshot);
		double		resident = rows.count > RESIDENT_XIDS ?
			time_resident_lookup(&rows, snapshot) : repeated;

		sample[MEASURE_LOOKUPS] = rows.checks;
		sample[MEASURE_LOOKUP_TIME] = rows.checks * (resident - search_time);
		sample[MEASURE_READ_TIME] = rows.checks * (repeated - resident + earlier_reads);
	}

	if (length >= 0 && sc_effort_for_query(probe->query, 0) > 0)
		sample[MEASURE_RESOLVABLE_TIME] = sample[MEASURE_LOOKUP_TIME] + sample[MEASURE_READ_TIME] -
			rows.checks * (time_resolved_search(probe, &rows, snapshot, length) - search_time);

	if (reduced.xcnt + reduced.subxcnt > BISECTION_XIDS)
	{
		int			xcnt = Min((int) reduced.xcnt, BISECTION_XIDS);

		sc_snapshot_set_counts(&reduced, xcnt, Min(reduced.subxcnt, BISECTION_XIDS - xcnt));
		sample[MEASURE_SEARCH_TIME] = rows.checks * (search_time - time_search(probe, &rows, &reduced));
	}
}

static void
probe_stock_path(void *arg)
{
	Probe	   *probe = arg;
	double	   *sample = probe->sample;

	/* The cache's snapshots aren't the ones that a stock server would have. */
	Snapshot	snapshot = snapcache_core ? &private_snapshot : &probe->snapshot;
	double		first = time_scan(probe);
	double		second = time_scan(probe);

	sample[MEASURE_SCAN_TIME] = Min(first, MAX_COLD_FACTOR * second);
	sample[MEASURE_XIDS] = snapshot->xcnt + snapshot->subxcnt;
	sample[MEASURE_OVERFLOWED] = snapshot->suboverflowed;
	sample[MEASURE_XID_SPAN] = snapshot->xmax - snapshot->xmin;

	/* Without the cache, the other remedies need these measures. */
	if (sc_strategy->speeds_visibility || snapcache_core == NULL)
		probe_visibility(probe, snapshot);

	first = time_copy(probe);
	second = time_copy(probe);
	sample[MEASURE_COPY_TIME] = Min(first, second);
}

/* The statement's list has been taken back, but the backend remembers it. */
static void
resolve_again(Probe *probe)
{
	Resolution *resolution;

	if (sc_find_resolution(probe->query->snapshot, SC_RESOLVE_MAX_EFFORT, NULL, &resolution) != RESOLVE_DONE)
		return;

	sc_snapshot_resolve(&probe->snapshot, resolution->subxip, resolution->subxcnt);
	probe->sample[MEASURE_RESOLVED] = 1;
}

/*
 * Fill in the measures of a statement that has run and is about to be ended,
 * and return whether they are of any use.  Its xmin must be set.  "resolved"
 * says that a snapshot was resolved while it ran.
 */
bool
sc_probe_statement(QueryDesc *query, bool alone, bool resolved, double sample[NUM_MEASURES])
{
	Probe		probe = {query, *query->snapshot, alone, sample};
	bool		save_enabled = snapcache_enabled;
	uint32	   *save_wait_event = my_wait_event_info;
	uint32		private_wait_event;
	bool		done;

	if (!sc_snapshot_allocate_arrays(&private_snapshot))
		return false;

	/* Go to pg_subtrans, not to our map, and keep the waits to ourselves. */
	snapcache_enabled = false;
	my_wait_event_info = &private_wait_event;

	if (resolved && probe.snapshot.suboverflowed)
		resolve_again(&probe);
	done = sc_side_work(probe_stock_path, &probe);

	my_wait_event_info = save_wait_event;
	snapcache_enabled = save_enabled;

	return done && !probe.lost_cpu;
}
