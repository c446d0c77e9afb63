/*-------------------------------------------------------------------------
 *
 * room_slots.c
 *	  More slots for core's cache of pg_subtrans, on 15 and 16.
 *
 * slru.c finds its arrays, and their length, through a struct in shared memory.
 * Before anybody has used that struct, we point it at longer arrays.  All lookups
 * are still made by core's code.
 *
 * That code searches the slots one by one, so a larger cache makes each hit
 * dearer, and each miss too.  It pays only while lookups are scattered over more
 * pages than core's slots hold, and over not many more than ours do.  Therefore
 * num_slots stays at core's value until lookups have shown that they need more.
 * It is reviewed once a second while it is higher, or a snapshot spans more pages.
 * Only a statement that is starting can do that, so a scan that runs alone keeps
 * what it found.  That is why slots are never offered on the mere chance of a gain.
 *
 * Changing it is safe because slru.c reads it only under SubtransSLRULock, and
 * looks at a slot's status anew whenever it has let go of that lock.  We hold the
 * lock exclusively, and keep to two rules:
 *
 * - Every slot from num_slots on is empty.
 * - A slot is emptied only when it is valid and clean.  Core also spares the latest
 *   page, but reads it back like any other if it is gone.
 *
 * review_lock protects our own struct.  It is taken first, and nobody waits for it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/proclist.h"
#include "storage/shmem.h"
#include "utils/pgstat_internal.h"
#include "utils/timestamp.h"

#include "overflow/room_slots.h"
#include "settings.h"
#include "side_work.h"
#include "state.h"

#if !SC_HAS_SUBTRANS_SETTING

#define REVIEW_TRANCHE "SnapcacheSubtransReview"

#define CORE_SLOTS NUM_SUBTRANS_BUFFERS

/* The slots to offer if core's miss often, but we can't tell that more would pay */
#define TRIAL_SLOTS 512

#define REVIEW_USECS USECS_PER_SEC

/* How long a verdict is remembered */
#define PATIENCE_USECS USECS_PER_MINUTE

/* How long unused slots are kept */
#define IDLE_USECS (10 * USECS_PER_SEC)

/* To save fewer misses a second is not worth the risk of slowing the next scan. */
#define MIN_MISS_RATE 1000

/* After each trial that fails the next is put off twice as long, so many times. */
#define MAX_DOUBLINGS 6

/* If the lock takes this long to get, the slots are given up; see give_way(). */
#define STARVED_USECS (USECS_PER_SEC / 2)

/* Fewer lookups than this for each slot say more of filling it than of using it. */
#define MIN_LOOKUPS_PER_SLOT 32

/* Costs, in units of the time that a search takes to pass over one slot */
#define READ_COST 5000			/* reading a page from the kernel's cache */
#define MISS_COST_PER_SLOT 5	/* two vain searches, and choosing a victim */

/* The cost of a lookup from which a search of a full subxip is cheaper */
#define SUBXIP_COST 200

/* How much dearer the slots may seem before we give up what is in them */
#define HYSTERESIS 1.25

/* The most dirty pages that one review writes */
#define MAX_WRITES 256

/* Running totals of the cache's use */
typedef struct SlotUsage
{
	int64		hits;
	int64		reads;
	uint32		lru_count;
	TimestampTz time;
} SlotUsage;

typedef struct SlotsShmem
{
	SlruCtlData ctl;			/* "shared" is core's struct, or NULL */
	int			capacity;		/* the length of the arrays */
	int			target;			/* what num_slots is, or is on its way down to */
	SlotUsage	judged;			/* the totals when the target was last chosen */
	bool		settling;		/* was it changed then? */
	bool		clustered;		/* see sc_lookups_are_clustered() */
	TimestampTz last_scattered;
	TimestampTz next_trial;
	int			failed_trials;	/* in a row */
	pg_atomic_uint64 next_review;	/* a TimestampTz, read with no lock */
} SlotsShmem;

SlruShared	sc_subtrans_slru = NULL;

static SlotsShmem *slots = NULL;
static LWLock *review_lock = NULL;

void
sc_room_slots_shmem_request(int capacity)
{
	RequestAddinShmemSpace(add_size(CACHELINEALIGN(sizeof(SlotsShmem)), SimpleLruShmemSize(capacity, 0)));
	sc_request_named_lock(REVIEW_TRANCHE);
}

/*
 * Find core's struct, if it is as we expect.  Runs as side work, since on a fork
 * of PostgreSQL the area may have another size, and asking for it then raises.
 */
static void
find_core_slru(void *result)
{
	bool		found;
	SlruShared	slru = ShmemInitStruct("Subtrans", SimpleLruShmemSize(CORE_SLOTS, 0), &found);

	if (!found || slru->ControlLock != SubtransSLRULock || slru->num_slots != CORE_SLOTS ||
		(char *) slru->page_buffer != (char *) slru + MAXALIGN(sizeof(SlruSharedData)))
		return;

	for (int slot = 0; slot < CORE_SLOTS; slot++)
	{
		if (slru->page_status[slot] != SLRU_PAGE_EMPTY)
			return;
	}
	*(SlruShared *) result = slru;
}

/* No other process exists yet. */
static void
replace_arrays(int capacity)
{
	SlruShared	slru = NULL;
	SlruShared	larger;

	if (!sc_side_work(find_core_slru, &slru) || slru == NULL)
	{
		ereport(LOG,
				(errmsg("snapcache could not enlarge the cache of pg_subtrans"),
				 ExitOnAnyError ?
				 errdetail("That is not done while \"exit_on_error\" is on.") :
				 errdetail("This server or another library has changed that cache."),
				 errhint("Set \"snapcache.subtransaction_buffers\" to 0 to save the memory.")));
		return;
	}

	SimpleLruInit(&slots->ctl, "snapcache subtrans", capacity, 0, SubtransSLRULock,
				  "pg_subtrans", LWTRANCHE_SUBTRANS_BUFFER, SYNC_HANDLER_NONE);
	larger = slots->ctl.shared;

	slru->page_buffer = larger->page_buffer;
	slru->page_status = larger->page_status;
	slru->page_dirty = larger->page_dirty;
	slru->page_number = larger->page_number;
	slru->page_lru_count = larger->page_lru_count;
	slru->buffer_locks = larger->buffer_locks;

	slots->ctl.shared = slru;
	slots->capacity = capacity;
	slots->target = CORE_SLOTS;
}

/*
 * This runs again after a crash, with new shared memory.  With EXEC_BACKEND it
 * also runs in each child, which only attaches.
 */
void
sc_room_slots_shmem_init(int capacity)
{
	bool		found;

	slots = ShmemInitStruct("snapcache subtrans slots", sizeof(SlotsShmem), &found);
	review_lock = sc_named_lock(REVIEW_TRANCHE);
	if (!found)
	{
		memset(slots, 0, sizeof(SlotsShmem));
		pg_atomic_init_u64(&slots->next_review, 0);
		replace_arrays(capacity);
	}
	sc_subtrans_slru = slots->ctl.shared;
}

/*
 * Read the counts of pg_stat_slru, without giving the transaction a snapshot of
 * the statistics.  Other backends add theirs about once a second, between
 * transactions.  Ours may be the only one, and in a long transaction.
 */
static void
read_statistics(SlotUsage *usage)
{
	PgStatShared_SLRU *shared = &pgStatLocal.shmem->slru;

	(void) pgstat_slru_flush(true);

	LWLockAcquire(&shared->lock, LW_SHARED);
	usage->hits = shared->stats[sc_subtrans_slru->slru_stats_idx].blocks_hit;
	usage->reads = shared->stats[sc_subtrans_slru->slru_stats_idx].blocks_read;
	LWLockRelease(&shared->lock);
}

static bool
was_used_since(int slot, uint32 lru_count)
{
	return (int32) ((uint32) sc_subtrans_slru->page_lru_count[slot] - lru_count) >= 0;
}

/* How many slots a search passes over, on average, for a page that is in use */
static double
mean_search_length(void)
{
	double		sum = 0;
	int			count = 0;

	for (int slot = 0; slot < sc_subtrans_slru->num_slots; slot++)
	{
		if (sc_subtrans_slru->page_status[slot] != SLRU_PAGE_EMPTY &&
			was_used_since(slot, slots->judged.lru_count))
		{
			sum += slot;
			count++;
		}
	}
	return sum / Max(count, 1);
}

/*
 * How many slots should be in use?  Returns 0 if it is too early to say.  "span"
 * is the pages that the caller's snapshot covers, or 0 if core's slots will do.
 * Also updates slots->clustered.
 */
static int
choose_target(const SlotUsage *now, int span)
{
	const SlotUsage *then = &slots->judged;
	bool		enlarged = slots->target > CORE_SLOTS;
	int			trial = Min(TRIAL_SLOTS, slots->capacity);
	int64		elapsed = now->time - then->time;
	double		reads = (double) (now->reads - then->reads);
	double		lookups = (double) (now->hits - then->hits) + reads;
	double		misses;
	bool		seldom;

	if (elapsed >= PATIENCE_USECS)
		slots->clustered = false;

	/*
	 * Start counting at the first review, and again if the clock has been set
	 * back or the statistics have been reset.  Likewise just after a change,
	 * since they lag and still include the time before it.
	 */
	if (then->time == 0 || elapsed < 0 || now->hits < then->hits || now->reads < then->reads ||
		(slots->settling && elapsed < 2 * REVIEW_USECS))
		return slots->target;

	/*
	 * The misses with core's slots alone.  If more are in use we have only an
	 * upper bound, which is how often a lookup was for another page than the
	 * one before.  cur_lru_count counts that, and each eviction.
	 */
	misses = enlarged ? (double) (now->lru_count - then->lru_count) - reads : reads;
	seldom = misses * USECS_PER_SEC < (double) MIN_MISS_RATE * (double) elapsed;

	/* A long scan has reported no lookups yet, but does move cur_lru_count. */
	if (lookups < (double) MIN_LOOKUPS_PER_SLOT * slots->target)
		return seldom && elapsed >= IDLE_USECS ? CORE_SLOTS : 0;

	/*
	 * Scattered lookups bring on resolving, which leaves only its own, and
	 * those are clustered.  So that verdict is not overturned at once.
	 */
	if (misses * READ_COST >= lookups * SUBXIP_COST)
		slots->last_scattered = now->time;
	slots->clustered = now->time - slots->last_scattered >= PATIENCE_USECS;

	if (seldom)
		return CORE_SLOTS;

	/* Grow if all pages would fit, and searching them beats reading them. */
	if (span > slots->target && span <= slots->capacity &&
		lookups * span / 2 < misses * READ_COST)
		return Min(span + span / 4, slots->capacity);

	/* Otherwise the lookups may yet keep to a part of those pages. */
	if (!enlarged && span > 0 && now->time >= slots->next_trial &&
		lookups * trial / 2 < misses * READ_COST)
		return trial;

	if (enlarged &&
		lookups * mean_search_length() + reads * (READ_COST + MISS_COST_PER_SLOT * slots->target) <
		misses * READ_COST * HYSTERESIS)
		return slots->target;

	return CORE_SLOTS;
}

/*
 * Empty the slots beyond the target, and if "idle_since" is given, those that
 * have not been used since then.  Core puts a page in the first empty slot, so
 * that keeps the pages in use near the start of the search.
 *
 * The lock is released while a page is written.  Whatever is busy is left.
 */
static void
empty_slots(const uint32 *idle_since)
{
	SlruShared	slru = sc_subtrans_slru;
	int			writes = 0;

	for (int slot = slru->num_slots - 1; slot >= 0; slot--)
	{
		if (slru->page_status[slot] != SLRU_PAGE_VALID)
			continue;
		if (slot < slots->target && (idle_since == NULL || was_used_since(slot, *idle_since)))
			continue;

		if (slru->page_dirty[slot] && writes++ < MAX_WRITES)
			SimpleLruWritePage(&slots->ctl, slot);
		if (slru->page_status[slot] == SLRU_PAGE_VALID && !slru->page_dirty[slot])
			slru->page_status[slot] = SLRU_PAGE_EMPTY;
	}
}

/* Take num_slots as near to the target as the slots in use allow. */
static void
approach_target(void)
{
	SlruShared	slru = sc_subtrans_slru;
	int			count = Max(slru->num_slots, slots->target);

	while (count > slots->target && slru->page_status[count - 1] == SLRU_PAGE_EMPTY)
		count--;
	slru->num_slots = count;
}

/* More slots than core's have been in use, and the next target has been chosen. */
static void
plan_next_trial(const SlotUsage *now, int target, bool starved)
{
	bool		were_used = now->hits - slots->judged.hits + now->reads - slots->judged.reads >=
		(int64) MIN_LOOKUPS_PER_SLOT * slots->target;

	if (target == CORE_SLOTS && (were_used || starved))
	{
		slots->next_trial = now->time + (PATIENCE_USECS << slots->failed_trials);
		slots->failed_trials = Min(slots->failed_trials + 1, MAX_DOUBLINGS);
	}
	else if (!slots->settling)
		slots->failed_trials = 0;
}

/* Runs as side work */
static void
review(void *span)
{
	SlotUsage	now;
	uint32		idle_since;
	bool		drop_idle;
	bool		starved;
	int			target;
	int			before;
	int			after;

	if (!LWLockConditionalAcquire(review_lock, LW_EXCLUSIVE))
		return;

	now.time = GetCurrentTimestamp();
	pg_atomic_write_u64(&slots->next_review, now.time + REVIEW_USECS);
	read_statistics(&now);

	LWLockAcquire(SubtransSLRULock, LW_EXCLUSIVE);
	starved = GetCurrentTimestamp() - now.time > STARVED_USECS;
	now.lru_count = (uint32) sc_subtrans_slru->cur_lru_count;
	before = sc_subtrans_slru->num_slots;
	idle_since = slots->judged.lru_count;

	target = starved ? CORE_SLOTS : choose_target(&now, *(int *) span);
	drop_idle = target > CORE_SLOTS && target == slots->target && !slots->settling;
	if (target != 0)
	{
		if (slots->target > CORE_SLOTS)
			plan_next_trial(&now, target, starved);
		slots->settling = target != slots->target;
		slots->target = target;
		slots->judged = now;
	}

	empty_slots(drop_idle ? &idle_since : NULL);
	approach_target();
	after = sc_subtrans_slru->num_slots;
	LWLockRelease(SubtransSLRULock);
	LWLockRelease(review_lock);

	if (after != before)
		elog(DEBUG1, "snapcache lets pg_subtrans use %d buffers", after);
}

/*
 * An LWLock lets readers pass a writer that waits.  With core's few slots their
 * misses soon put them in its queue too.  With ours, many cores' readers could keep
 * the lock from a backend that is extending pg_subtrans, and holds XidGenLock.  So a
 * statement that is about to be such a reader first lets any waiter through.
 */
static void
give_way(void)
{
	/* This is a hint, and read with no lock. */
	if (proclist_is_empty(&SubtransSLRULock->waiters) || InterruptHoldoffCount > 0)
		return;
	if (LWLockAcquireOrWait(SubtransSLRULock, LW_EXCLUSIVE))
		LWLockRelease(SubtransSLRULock);
}

void
sc_room_slots_review_if_due(Snapshot snapshot)
{
	TimestampTz due = (TimestampTz) pg_atomic_read_u64(&slots->next_review);
	TimestampTz now = GetCurrentTimestamp();
	int			span = sc_pages_spanned(snapshot);

	if (span > 0 && sc_subtrans_slru->num_slots > CORE_SLOTS)
		give_way();

	/*
	 * The statement's own timestamp would stand still in a procedure.  A
	 * review that is too far ahead means that the clock has been set back.
	 */
	if (now < due && due - now <= REVIEW_USECS)
		return;

	if (span <= CORE_SLOTS || !snapcache_enabled)
		span = 0;
	if (span > 0 || sc_subtrans_slru->num_slots > CORE_SLOTS)
		(void) sc_side_work(review, &span);
}

/*
 * Were recent lookups mostly for the same page as the one before, and so cheap?
 * This is a hint, and read with no lock.
 */
bool
sc_lookups_are_clustered(void)
{
	return sc_subtrans_slru != NULL && slots->clustered;
}

#endif							/* !SC_HAS_SUBTRANS_SETTING */
