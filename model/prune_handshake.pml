/*
 * A pruning worker and one backend, around a single row that keeps being updated.
 *
 * Version v of the row is inserted by commit v and replaced by commit v + 1.  A
 * snapshot is the number of commits before it, and sees that version.  The backend
 * has an old snapshot, and then either takes later ones (LATER), follows the old
 * one's chain (FOLLOWER), or has it imported by another (IMPORT).
 *
 * The slot is under a spinlock and the rest is separated by full barriers, so memory
 * is sequentially consistent here, but for the store that GAP_BARRIER concerns.
 */

/* The guards */
#define FLOOR			1		/* the limit stays below what the slot may lack */
#define UNSETTLE_FIRST	2		/* a backend is unsettled before it takes a snapshot */
#define COUNT_LAST		3		/* and counts only once that is in the slot */
#define SNAPSHOT_FIRST	4		/* the worker's snapshot precedes its survey */
#define HOLD			5		/* a follower is passed no more */
#define GAP_CHECK		6		/* it looks at newest_gap */
#define FOLLOWER_CHECK	7		/* the worker looks at the count of followers */
#define GAP_BARRIER		8		/* after newest_gap has reached memory */
#define COUNT_FIRST		9		/* it has read that count before the survey */
#define IMPORT_CHECK	10		/* a survey that overlaps an import is dropped */
#define IMPORT_SPAN		11		/* also if the import has begun earlier */
#define EARLIER_ROUND	12		/* a count shows only that the last round is older */

#define COMMITS	5
#define ROUNDS	2
#define NONE	255

#define bit_of(n)	(1 << (n))
#define in_use(guard) (omitted != guard)

byte		omitted;
byte		commits;
byte		removed;			/* a set of versions */

byte		xmin = 0;			/* the backend's */
byte		importer_xmin = NONE;

/* The backend's slot */
byte		ranges = 1;			/* a set of snapshots; the old one is 0 */
bool		hold;
bool		settled = true;
byte		count;

byte		newest_gap;
byte		followers;
byte		imports_begun;
byte		imports_ended;

/* What must stay, for as long as the model runs */
byte		needed;

proctype committer()
{
	do
	:: commits < COMMITS -> commits++
	:: break
	od
}

proctype worker()
{
	byte		round, limit, kept, seen_followers, seen_imports, version, delayed_gap;
	byte		floor, last_round, seen_count;

	for (round : 1 .. ROUNDS) {
		seen_imports = (in_use(IMPORT_SPAN) -> imports_ended : imports_begun);
		seen_followers = followers;
		limit = (in_use(SNAPSHOT_FIRST) -> commits : COMMITS);
		version = limit;

		if
		:: importer_xmin < limit -> limit = importer_xmin
		:: else
		fi;
		atomic {
			kept = 0;
			if
			:: xmin != NONE && !hold ->
				kept = ranges;
				if
				:: settled -> floor = version
				:: !settled && count != seen_count -> floor = (in_use(EARLIER_ROUND) -> last_round : version)
				:: else
				fi;
				limit = (in_use(FLOOR) && floor < limit -> floor : limit)
			:: xmin < limit -> limit = xmin
			:: xmin >= limit && (xmin == NONE || hold)
			fi;
			seen_count = count;
			last_round = version
		}
		limit = (commits < limit -> commits : limit);
		seen_followers = (in_use(COUNT_FIRST) -> seen_followers : followers);

		if
		:: in_use(IMPORT_CHECK) && imports_begun != seen_imports -> limit = 0
		:: else
		fi;

		/* Each version is on a page of its own. */
		version = 0;
		do
		:: version < limit && !(kept & bit_of(version)) ->
			if
			:: kept == 0
			:: kept != 0 && in_use(GAP_BARRIER) -> newest_gap = version + 1
			:: kept != 0 && !in_use(GAP_BARRIER) -> delayed_gap = version + 1
			fi;
			if
			:: kept != 0 && in_use(FOLLOWER_CHECK) && followers != seen_followers
			:: else -> removed = removed | bit_of(version)
			fi;
			newest_gap = (delayed_gap > newest_gap -> delayed_gap : newest_gap);
			version++
		:: version < limit -> version++
		:: version >= limit -> break
		od
	}
}

proctype backend()
{
#ifdef LATER
	byte		snapshot, turn;

	/* It is in a function, which runs one query and then another. */
	needed = bit_of(0);
	for (turn : 1 .. 2) {
		settled = settled && !in_use(UNSETTLE_FIRST);
		atomic { snapshot = commits; needed = needed | bit_of(snapshot) }
		settled = false;
		count = (in_use(COUNT_LAST) -> count : count + 1);
		atomic {
			ranges = ranges | bit_of(snapshot);
			count++;
			if
			:: settled = true
			:: skip
			fi
		}
	}
#endif

#ifdef FOLLOWER
	hold = in_use(HOLD);
	followers++;
	if
	:: in_use(GAP_CHECK) && newest_gap > 0	/* the error */
	:: else -> needed = 255
	fi
#endif

#ifdef IMPORT
	imports_begun++;
	atomic { importer_xmin = 0; needed = bit_of(0) }
	xmin = NONE;
	imports_ended++
#endif
}

proctype monitor()
{
end:
	atomic { (removed & needed) != 0 -> assert((removed & needed) == 0) }
}

init
{
	c_code { now.omitted = atoi(getenv("OMIT")); };
	atomic { run committer(); run worker(); run backend(); run monitor() }
}
