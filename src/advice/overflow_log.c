/*-------------------------------------------------------------------------
 *
 * overflow_log.c
 *	  Each transaction's own account of its overflow.
 *
 * A PGPROC says neither when it overflowed nor by how much.  So each backend
 * counts its subxids, shows the count to others once it has overflowed, and at
 * the end has the overflow counted, and logs it if it lasted.
 *
 * A stock server has no hook for the assignment of an xid.  Once a transaction
 * has enough subtransactions to overflow, we look at its PGPROC before and after
 * each statement and subtransaction, and date the overflow from the last look
 * that did not find it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/procarray.h"
#include "storage/spin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "advice/overflow_counts.h"
#include "advice/overflow_log.h"
#include "procs.h"
#include "quote.h"
#include "settings.h"
#include "side_work.h"

typedef struct Overflow
{
	TransactionId xid;			/* invalid if there is no overflow */
	int			subxids;		/* not counting those rolled back */
	int			most_subxids;
	int			log_min_duration;	/* the owner's setting */
	TimestampTz since;
	char		application[NAMEDATALEN];
} Overflow;

/* One for each PGPROC.  That of a prepared transaction can outlast it. */
typedef struct OverflowSlot
{
	slock_t		mutex;
	Overflow	overflow;
} OverflowSlot;

static OverflowSlot *slots = NULL;

bool		sc_overflow_is_counting = false;
bool		sc_overflow_is_watching = false;

static Overflow mine;

/* Its subxids: of subtransactions that are open, and that have been released */
static int	open_subxids = 0;
static int	released_subxids = 0;

/* By nesting level, released_subxids as that subtransaction began */
static int *released_before = NULL;
static int	max_levels = 0;

/* Put an overflow in a slot, and return what was there. */
static Overflow
exchange(int procno, const Overflow *overflow)
{
	OverflowSlot *slot = &slots[procno];
	Overflow	old;

	SpinLockAcquire(&slot->mutex);
	old = slot->overflow;
	slot->overflow = *overflow;
	SpinLockRelease(&slot->mutex);

	return old;
}

/*
 * The subxids of a PGPROC's transaction, or -1 if it has not said.  A prepared
 * transaction that was recovered at a restart never does.
 */
int
sc_overflow_subxids(int procno, TransactionId xid)
{
	OverflowSlot *slot = &slots[procno];
	int			subxids;

	SpinLockAcquire(&slot->mutex);
	subxids = slot->overflow.xid == xid ? slot->overflow.subxids : -1;
	SpinLockRelease(&slot->mutex);

	return subxids;
}

static void
write_log_line(void *arg)
{
	const Overflow *overflow = arg;
	long		msecs = TimestampDifferenceMilliseconds(overflow->since, GetCurrentTimestamp());

	if (msecs >= overflow->log_min_duration)
		ereport(LOG_SERVER_ONLY,
				(errmsg("transaction %u of application %s was overflowed for %ld.%03d s, with %d subtransactions",
						overflow->xid, sc_quote_name(overflow->application),
						msecs / 1000, (int) (msecs % 1000), overflow->most_subxids),
				 errhidestmt(true), errhidecontext(true)));
}

/* The transaction has ended, or has been prepared. */
static void
log_if_long(Overflow *overflow)
{
	if (TransactionIdIsValid(overflow->xid) && overflow->log_min_duration >= 0)
		(void) sc_side_work(write_log_line, overflow);
}

static void
look(void)
{
	if (!MyProc->subxidStatus.overflowed)
	{
		mine.since = GetCurrentTimestamp();
		return;
	}

	if (!TransactionIdIsValid(mine.xid))
	{
		mine.xid = GetTopTransactionIdIfAny();
		strlcpy(mine.application, application_name, sizeof(mine.application));
	}
	else if (mine.subxids == open_subxids + released_subxids)
		return;

	mine.subxids = open_subxids + released_subxids;
	mine.most_subxids = Max(mine.most_subxids, mine.subxids);
	(void) exchange(MyProcNumber, &mine);
}

/* Call before and after each statement, while sc_overflow_is_watching. */
void
sc_overflow_look_at_statement(void)
{
	/* A subtransaction that has failed is counted out, yet keeps its xid. */
	if (!IsTransactionState())
		return;

	/* If it has an xid, so have all that enclose it. */
	if (TransactionIdIsValid(GetCurrentTransactionIdIfAny()))
		open_subxids = GetCurrentTransactionNestLevel() - 1;
	look();
}

static void
start_subxact(int level)
{
	if (level >= max_levels)
	{
		int			levels = Max(2 * level, 16);

		released_before = released_before ?
			repalloc(released_before, levels * sizeof(int)) :
			MemoryContextAlloc(TopMemoryContext, levels * sizeof(int));
		max_levels = levels;
	}
	released_before[level] = released_subxids;
	sc_overflow_is_counting = true;

	if (sc_overflow_is_watching)
		look();
	else if (released_subxids + level - 1 > PGPROC_MAX_CACHED_SUBXIDS)
	{
		sc_overflow_is_watching = true;
		mine.since = GetCurrentTimestamp();
	}
}

static void
end_subxact(int level, bool commit)
{
	/* Without an xid it has no children with one, or it failed to start. */
	if (!TransactionIdIsValid(GetCurrentTransactionIdIfAny()))
		return;

	open_subxids = level - 1;
	if (sc_overflow_is_watching)
		look();

	open_subxids--;
	if (commit)
		released_subxids++;
	else
		released_subxids = released_before[level];
	if (sc_overflow_is_watching && !commit)
		look();
}

void
sc_overflow_at_subxact_event(SubXactEvent event)
{
	if (event == SUBXACT_EVENT_START_SUB)
		start_subxact(GetCurrentTransactionNestLevel());
	else if (event != SUBXACT_EVENT_PRE_COMMIT_SUB)
		end_subxact(GetCurrentTransactionNestLevel(), event == SUBXACT_EVENT_COMMIT_SUB);
}

static void
end_overflow(bool prepared)
{
	static const Overflow none = {0};

	/*
	 * We still have a prepared transaction locked, so it is there to be
	 * found.
	 */
	PGPROC	   *heir = prepared ? TwoPhaseGetDummyProc(mine.xid, false) : NULL;

	sc_count_overflow(mine.application, mine.most_subxids, mine.since);
	mine.log_min_duration = snapcache_log_overflow_min_duration;

	/*
	 * A prepared transaction stays overflowed unless enough was rolled back.
	 * But replication finishes its own without a statement that we would see.
	 */
	if (heir == NULL || !heir->subxidStatus.overflowed || MyBackendType != B_BACKEND)
	{
		log_if_long(&mine);
		mine.log_min_duration = -1;
	}

	if (heir != NULL)
	{
		Overflow	old = exchange((int) (heir - ProcGlobal->allProcs), &mine);

		/* Whoever has just finished that one will no longer find it. */
		log_if_long(&old);
	}

	mine = none;
	(void) exchange(MyProcNumber, &none);
}

/* Call while sc_overflow_is_counting. */
void
sc_overflow_at_xact_event(XactEvent event)
{
	if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT && event != XACT_EVENT_PREPARE)
		return;

	sc_overflow_is_counting = sc_overflow_is_watching = false;
	open_subxids = released_subxids = 0;
	if (TransactionIdIsValid(mine.xid))
		end_overflow(event == XACT_EVENT_PREPARE);
}

/* Empty the slots of the prepared transactions that have been finished. */
void
sc_overflow_end_prepared(void)
{
	for (int i = snapcache_max_procs(); i < sc_num_procs(); i++)
	{
		OverflowSlot *slot = &slots[i];
		TransactionId xid = slot->overflow.xid;
		Overflow	old = {0};
		bool		running;

		if (!TransactionIdIsValid(xid))
			continue;

		LWLockAcquire(ProcArrayLock, LW_SHARED);
		running = (sc_proc_xid(i) == xid);
		LWLockRelease(ProcArrayLock);
		if (running)
			continue;

		SpinLockAcquire(&slot->mutex);
		if (slot->overflow.xid == xid)
		{
			old = slot->overflow;
			slot->overflow.xid = InvalidTransactionId;
		}
		SpinLockRelease(&slot->mutex);

		log_if_long(&old);
	}
}

static Size
slots_size(void)
{
	return mul_size(sc_num_procs(), sizeof(OverflowSlot));
}

void
sc_overflow_shmem_request(void)
{
	RequestAddinShmemSpace(slots_size());
}

void
sc_overflow_shmem_init(void)
{
	bool		found;

	slots = ShmemInitStruct("snapcache overflows", slots_size(), &found);
	if (found)
		return;

	memset(slots, 0, slots_size());
	for (int i = 0; i < sc_num_procs(); i++)
		SpinLockInit(&slots[i].mutex);
}
