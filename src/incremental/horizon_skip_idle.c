/*-------------------------------------------------------------------------
 *
 * horizon_skip_idle.c
 *	  Which client backends may have an xid or an xmin.
 *
 * Core computes horizons from the xids and xmins of all backends.  It gets the
 * same result if it skips those that are not in a transaction.  So each client
 * backend has a bit that says it is awake.  Other processes are few, and some
 * set their xmin at any time; they are never skipped.
 *
 * A backend sets its bit when it starts a transaction, and leaves it set, so a
 * busy one writes nothing here.  Whoever has looked at many idle backends
 * calls mark_idle(), which clears the bits of those that are still idle.
 *
 * Locking rules:
 *
 * - A backend shows that it is in a transaction, and then looks at its bit.
 *	 mark_idle() clears the bit, and then looks at the backend.  Each has a
 *	 full barrier in between, so at least one of them sets the bit.
 *
 * - mark_idle() holds ProcArrayLock exclusively, so that no horizon is computed
 *	 while a bit is wrongly clear.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "storage/shmem.h"
#include "utils/memutils.h"

#include "incremental/horizon_skip_idle.h"
#include "settings.h"

#define WORD_BITS	64
#define WORD_OF(number) ((uint32) (number) / WORD_BITS)
#define BIT_OF(number)	(UINT64CONST(1) << ((uint32) (number) % WORD_BITS))

/* Client backends have the first MaxConnections PGPROCs. */
static pg_atomic_uint64 *awake = NULL;

/* Might a backend have an xid or an xmin although it is in no transaction? */
static volatile bool *sleepless = NULL;

static bool is_sleepless = true;	/* our PGPROC's last owner may have been */
static uint32 idle_visits = 0;

static inline uint32
word_count(void)
{
	return WORD_OF(MaxConnections - 1) + 1;
}

static Size
awake_shmem_size(void)
{
	return CACHELINEALIGN(word_count() * sizeof(pg_atomic_uint64)) + MaxConnections * sizeof(bool);
}

void
sc_awake_shmem_request(void)
{
	RequestAddinShmemSpace(awake_shmem_size());
}

void
sc_awake_shmem_init(void)
{
	bool		found;

	awake = ShmemInitStruct("snapcache awake backends", awake_shmem_size(), &found);
	sleepless = (bool *) CACHELINEALIGN(awake + word_count());
	if (found)
		return;

	memset(awake, 0, awake_shmem_size());
	for (uint32 i = 0; i < word_count(); i++)
		pg_atomic_init_u64(&awake[i], 0);
}

static inline bool
is_awake(int number)
{
	return (pg_atomic_read_u64(&awake[WORD_OF(number)]) & BIT_OF(number)) != 0;
}

static inline void
wake_up(void)
{
	if (unlikely(!is_awake(MyProcNumber)))
		pg_atomic_fetch_or_u64(&awake[WORD_OF(MyProcNumber)], BIT_OF(MyProcNumber));
}

static bool
is_idle(int number)
{
	const volatile PGPROC *proc = &ProcGlobal->allProcs[number];
	bool		excused = sleepless[number];

	/* pairs with the write barrier in sc_awake_note_start() */
	pg_read_barrier();
	return !excused && proc->fpLocalTransactionId == InvalidLocalTransactionId;
}

static pg_noinline void
mark_idle(void)
{
	if (!LWLockConditionalAcquire(ProcArrayLock, LW_EXCLUSIVE))
		return;

	for (uint32 i = 0; i < word_count(); i++)
	{
		uint64		busy = 0;

		/* This is the barrier that pairs with a backend's. */
		uint64		bits = pg_atomic_exchange_u64(&awake[i], 0);

		for (; bits != 0; bits &= bits - 1)
		{
			int			number = (int) i * WORD_BITS + pg_rightmost_one_pos64(bits);

			if (!is_idle(number))
				busy |= BIT_OF(number);
		}
		if (busy != 0)
			pg_atomic_fetch_or_u64(&awake[i], busy);
	}

	LWLockRelease(ProcArrayLock);
	idle_visits = 0;
}

/*
 * SnapshotHooks.transaction_started
 */
pg_attribute_hot void
sc_awake_note_start(void)
{
	if (MyProcNumber < MaxConnections)
	{
		wake_up();
		if (unlikely(is_sleepless))
		{
			/* pairs with the read barrier in is_idle() */
			pg_write_barrier();
			sleepless[MyProcNumber] = is_sleepless = false;
		}
	}

	if (unlikely(idle_visits >= (uint32) snapcache_mark_idle_visits))
		mark_idle();
}

/*
 * Stay awake until the end of the next transaction, which clears any xmin.
 */
void
sc_stay_awake(void)
{
	if (sleepless == NULL || MyProcNumber >= MaxConnections)
		return;

	sleepless[MyProcNumber] = is_sleepless = true;
	/* pairs with the exchange in mark_idle() */
	pg_memory_barrier();
	wake_up();
}

static void
after_cleanup(void *arg)
{
	((MemoryContextCallback *) arg)->func = NULL;
	if (!TransactionIdIsValid(MyProc->xid) && !TransactionIdIsValid(MyProc->xmin))
		sleepless[MyProcNumber] = is_sleepless = false;
}

/*
 * An abort gives up its virtual xid before its snapshots, and releasing one
 * of these can advertise the xmin of another.  That lasts until the client says
 * ROLLBACK.  If some horizons counted it and others did not, they would go
 * backwards, to rows whose TOAST data is gone.
 */
void
sc_awake_note_abort(void)
{
	static MemoryContextCallback callback = {.arg = &callback};

	if (sleepless == NULL || MyProcNumber >= MaxConnections ||
		TopTransactionContext == NULL || callback.func != NULL)
		return;

	sc_stay_awake();
	callback.func = after_cleanup;
	MemoryContextRegisterResetCallback(TopTransactionContext, &callback);
}

/* The first client backend from this one on that is awake, or MaxConnections */
static inline int
next_awake(int number)
{
	uint32		i = WORD_OF(number);
	uint64		bits = pg_atomic_read_u64(&awake[i]) & ~(BIT_OF(number) - 1);

	while (bits == 0)
	{
		if (++i == word_count())
			return MaxConnections;
		bits = pg_atomic_read_u64(&awake[i]);
	}
	return (int) i * WORD_BITS + pg_rightmost_one_pos64(bits);
}

/*
 * SnapshotHooks.count_idle_procs
 *
 * To find a bit clear is as good as to find no xid and no xmin at that moment.
 */
int
sc_count_asleep(const int *pgprocnos, int count)
{
	int			next;
	int			low = 0;
	int			high;

	if (count == 0 || pgprocnos[0] >= MaxConnections || !snapcache_enabled || *sc_suspended)
		return 0;

	idle_visits++;
	next = next_awake(pgprocnos[0]);

	/* The PGPROCs that follow must not be read earlier than the bits. */
	pg_read_barrier();

	/* The numbers are mostly consecutive. */
	high = Min(count, next - pgprocnos[0]);
	if (high == 0 || pgprocnos[high - 1] < next)
		return high;

	while (low < high)
	{
		int			middle = low + (high - low) / 2;

		if (pgprocnos[middle] < next)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
