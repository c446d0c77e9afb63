/*
 * A primary that prunes one page, and a standby with two backends that replays it.
 *
 * Xids 1 to UPDATES update a row in turn.  Xid 0 is an old writer, which deletes another
 * row and commits at any time: first, never, or in between.  A version is named by the xid
 * that ends it.  A position in the WAL is the number of commits before it, and a snapshot
 * is the position at which it was taken.  A transaction has one snapshot.  To be canceled
 * is to drop it, which a backend may do at any time.
 *
 * With ANY_REPORT there is no feedback, the worker removes any versions that are dead in its
 * round, and the primary may crash.  No snapshot may see a version that replay has removed.
 *
 * With TRUE_REPORT there is feedback, and the worker has no report or a true one of any age.
 * Then replay must also find nobody harmed, but for an importer that has no date: until its
 * import returns, and for good if its exporter has ended by then.
 *
 * A record is replayed as soon as it is logged, since a primary that is ahead of its standby
 * only has older news of it.  The model ends with the first prune record.  Core's own wait
 * is one step, and memory is sequentially consistent.
 */

/* The guards */
#define HARM_TEST		1		/* replay waits for whoever may see a group */
#define LAST_MOMENT		2		/* a new snapshot is dated by the look before */
#define MOMENT_FIRST	3		/* a look's moment precedes its visits */
#define IMPORT_CHECK	4		/* a look that overlaps an import does not count */
#define IMPORT_DATE		5		/* an importer is not dated by its own sighting */
#define EXPORTER_CHECK	6		/* nor by an exporter that has ended */
#define REVOCATION		7		/* a note with no record is revoked */
#define CRASH_CLEARS	8		/* or forgotten when the primary starts again */
#define COVER_CHECK		9		/* a note must reach the record's horizon */
#define WRITER_CHECK	10		/* a passed writer that has committed is a limit */
#define NOTE_DATE		11		/* replay spares what is newer than a group's commits */
#define NOTE_GROUPS		12		/* a group lies on one side of each range */
#define EXPORTER_DATE	13		/* an importer has its exporter's date, and not 0 */
#define FUTURE_FLOOR	14		/* a report has a claim for snapshots to come */

#define UPDATES		2			/* prune() has ranges for no more */
#define IMPORTER	0			/* a look visits it first */
#define READER		1
#define NONE		255

#define bit_of(n)	(1 << (n))
#define below(n)	(bit_of(n) - 1)
#define min(a, b)	((a) < (b) -> (a) : (b))
#define in_use(guard) (omitted != guard)

#define xmax_at(at)	((at) + 1 - ((at) >= writer_end))
#define xmin_at(at)	((at) < writer_end -> 0 : xmax_at(at))
#define inserter_of(version) ((version) - ((version) > 0))
#define dead		(below(xmax_at(lsn)) & ~(lsn < writer_end))
#define xmin_of(b)	(snapshot[b] == NONE -> NONE : xmin_at(snapshot[b]))
#define oldest_xmin	min(xmin_of(IMPORTER), xmin_of(READER))
#define seen_by(b)	(snapshot[b] == NONE -> 0 : bit_of(xmin_of(b)) | bit_of(xmax_at(snapshot[b])))

#ifdef TRUE_REPORT
#define IS_TRUE		true
#define core_horizon min(oldest_xmin, xmin_at(lsn))
#else
#define IS_TRUE		false
#define core_horizon xmin_at(lsn)
#endif

/* One that is not passed has no xmax. */
typedef Claim { byte xmin = NONE; byte xmax = NONE; byte newer_than }
typedef Group { byte inserter = NONE; byte updater; byte committed_before }

byte		omitted;
byte		lsn;
byte		writer_end = NONE;
byte		removed;			/* a set of versions */
byte		rounds;				/* a set of positions */
byte		last_round;

Claim		report[3];			/* each backend's, and the floor */
bool		has_report;
Group		note[UPDATES];		/* the pending one */

byte		snapshot[2] = NONE;
bool		passed[2];			/* its range is in its slot, and is old enough */
byte		older[2] = NONE;	/* of its sighting, if the last look has made one */
byte		imported_after;
bool		importing;
bool		exporter_ended;		/* before the importer was dated */
bool		look_lock;
byte		moment;
byte		last_moment;

hidden byte each, other, from, date;	/* within one step */

inline forget_report()
{
	for (each : 0 .. 2) { report[each].xmin = NONE; report[each].xmax = NONE; report[each].newer_than = 0 }
	has_report = false
}

inline forget_note()
{
	for (each : 0 .. UPDATES - 1) {
		note[each].inserter = NONE; note[each].updater = 0; note[each].committed_before = 0
	}
	skip
}

/* sc_look_at_backends().  An import cannot end meanwhile, since that takes the lock. */
#define begin_look()	!look_lock -> look_lock = true; last_moment = moment; moment = lsn
#define end_look()		look_lock = false; last_moment = 0; moment = (in_use(MOMENT_FIRST) -> moment : lsn)
#define is_complete		(!importing || !in_use(IMPORT_CHECK))
#define xmax_of(b)		(passed[b] -> xmax_at(snapshot[b]) : NONE)

inline sight(b)
{
	older[b] = (snapshot[b] == NONE || older[b] != NONE -> older[b] : (in_use(LAST_MOMENT) -> last_moment : moment));
	date = (b == IMPORTER && in_use(IMPORT_DATE) -> min(older[b], imported_after) : older[b])
}

/* judge_backend() and may_see() */
inline judge(b)
{
	sight(b);
	for (each : 0 .. UPDATES - 1) {
		if
		:: in_use(HARM_TEST) && xmin_of(b) <= horizon && note[each].updater >= xmin_of(b) &&
			(note[each].committed_before > date || !in_use(NOTE_DATE)) && note[each].inserter < xmax_of(b) ->
			harmed = true;
			assert(!IS_TRUE || (b == IMPORTER && (importing || exporter_ended)))
		:: else
		fi
	}
	skip
}

inline take_backend(b)
{
	sight(b);
	if
	:: sends && !has_report && snapshot[b] != NONE -> report[b].xmin = xmin_of(b); report[b].xmax = xmax_of(b); report[b].newer_than = date
	:: else
	fi
}

#include "standby_worker.pml"

/* apply_note().  What the primary knows is of no use from here on. */
inline read_record()
{
	for (each : 0 .. UPDATES) { horizon = (record & bit_of(each) -> each : horizon) }
	for (each : 0 .. UPDATES - 1) {
		covered = covered || (note[each].inserter != NONE && (horizon <= note[each].updater || !in_use(COVER_CHECK)))
	}
	forget_report();
	has_report = true			/* so that none is made */
}

proctype primary_and_replay()
{
	byte		record, kept, ranges, horizon;
	bool		covered, harmed;

	do
	:: d_step { xmax_at(lsn) <= UPDATES -> lsn++ }
	:: d_step { writer_end == NONE -> lsn++; writer_end = lsn }

	/* A true report and feedback are no worse for being read after a look has ended. */
	:: atomic {
			dead != 0 && !(IS_TRUE && look_lock) ->
			if
			:: prune()
			:: select(kept : 0 .. core_horizon); record = dead & below(kept)	/* core's own */
			fi;
			kept = 0; rounds = 0; last_round = 0;
			if
			:: record != 0 -> d_step { read_record() }; break
			:: else
			fi
		}
	od;

	/* Without a note that covers the record, this is core's wait. */
	do
	:: oldest_xmin > horizon -> break
	:: d_step { IS_TRUE && !covered && oldest_xmin <= horizon -> assert(covered) }
	:: d_step { covered && oldest_xmin <= horizon && begin_look() }
		d_step { judge(IMPORTER) }
		d_step { judge(READER) }
		atomic {
			end_look();
			if
			:: is_complete && !harmed -> break
			:: else -> harmed = false
			fi
		}
	od;
	removed = record
}

/* A report that is not sent is lost, or is still on its way when the worker prunes. */
proctype reporter()
{
	bool		sends;

	do
	:: atomic {
			removed == 0 && begin_look();
			if
			:: IS_TRUE && !has_report -> sends = true
			:: skip
			fi
		}
		d_step { take_backend(IMPORTER) }
		d_step { take_backend(READER) }
		d_step {
			if
			:: sends && !has_report && is_complete -> report[2].newer_than = moment; has_report = true
			:: sends && !has_report && !is_complete -> forget_report()
			:: else
			fi;
			sends = false;
			end_look()
		}
	od
}

#define drop(b) snapshot[b] != NONE -> snapshot[b] = NONE; older[b] = NONE; passed[b] = false

/* Safety needs only those that are passed at once, which claim the least. */
proctype reader()
{
	do
	:: d_step { snapshot[READER] == NONE -> snapshot[READER] = lsn; passed[READER] = !IS_TRUE }
	:: d_step { snapshot[READER] != NONE && !passed[READER] -> passed[READER] = true }
	:: d_step { drop(READER); exporter_ended = exporter_ended || (importing && snapshot[IMPORTER] != NONE) }
	od
}

/* import_snapshot() and date_exporter() */
proctype importer()
{
	do
	:: importing = true;
		d_step { snapshot[READER] != NONE -> snapshot[IMPORTER] = snapshot[READER]; passed[IMPORTER] = !IS_TRUE }
		d_step {
			!look_lock -> importing = false; passed[IMPORTER] = true;
			imported_after = (!in_use(EXPORTER_DATE) || (exporter_ended && in_use(EXPORTER_CHECK)) -> 0 :
							  (older[READER] != NONE && !exporter_ended -> older[READER] : moment))
		}
		d_step { drop(IMPORTER); imported_after = 0; exporter_ended = false }
	od
}

proctype monitor()
{
end:
	atomic {
		(removed & (seen_by(IMPORTER) | seen_by(READER))) != 0 ->
		assert((removed & (seen_by(IMPORTER) | seen_by(READER))) == 0)
	}
}

init
{
	c_code { now.omitted = atoi(getenv("OMIT")); };
	atomic { run monitor(); run reader(); run importer(); run reporter(); run primary_and_replay() }
}
