/*
 * The bits that let a horizon skip idle backends: horizon_skip_idle.[ch].
 *
 * A backend runs transactions, and takes xmins inside and outside of them,
 * while others clear its bit.  No scan may skip the backend if its xmin was set
 * before the scan began and is still set.  The same goes for an xid.
 *
 * That takes no barrier but the three below.  In particular it takes none
 * before the sleepless flag is cleared, between the two loads of is_idle(), or
 * after a scan has read the bits.
 */

/* Guards; "./check" leaves out each in turn */
#define START_BARRIER		1	/* VirtualXactLockTableInsert() */
#define SLEEPLESS_BARRIER	2	/* sc_stay_awake() */
#define MARK_BARRIER		3	/* mark_idle(), that of the exchange */
#define MARK_LOCK			4	/* mark_idle() lets scans run meanwhile */
#define SECOND_LOOK			5	/* is_idle() ignores the transaction */
#define SLEEPLESS_FLAG		6	/* is_idle() ignores the flag */

#define NROUNDS		4			/* transactions, or xmins outside of one */
#define NMARKINGS		2

/* What is accessed without a lock */
#define AWAKE_BIT	0
#define LXID		1			/* fpLocalTransactionId, as true or false */
#define SLEEPLESS	2
#define NLOCATIONS	3
#define NLOADED		3
#define NCPUS		2
#define HISTORY		(2 * NROUNDS)

#include "memory.pml"

bool		array_exclusive;	/* ProcArrayLock */

/* For the assertion alone */
bool		has_xmin;

inline full_barrier(guard)
{
	if
	:: d_step { omitted != guard && drained -> catch_up() }
	:: omitted == guard
	fi
}

/* pg_atomic_fetch_or_u64() */
inline set_bit()
{
	d_step { drained -> store_at_once(AWAKE_BIT, true); catch_up() }
}

inline wake_up()
{
	load(awake, AWAKE_BIT);
	if
	:: awake -> awake = false
	:: else -> set_bit()
	fi
}

proctype backend(byte cpu)
{
	byte		rounds;
	bool		awake, is_sleepless = true;

end:
	do
	:: rounds < NROUNDS ->
		/* StartTransaction() and sc_awake_note_start() */
		atomic { rounds++; store(LXID, true) }
		full_barrier(START_BARRIER);
		wake_up();
		if
		:: is_sleepless -> atomic { is_sleepless = false; store(SLEEPLESS, false) }
		:: else
		fi;
		has_xmin = true;

		/* The end of a transaction clears any xmin, whenever that was set. */
		has_xmin = false;
		store(LXID, false)
	:: rounds < NROUNDS ->
		/* sc_stay_awake() */
		atomic { rounds++; is_sleepless = true; store(SLEEPLESS, true) }
		full_barrier(SLEEPLESS_BARRIER);
		wake_up();
		has_xmin = true
	od
}

/* mark_idle() and is_idle() */
proctype marker(byte cpu)
{
	byte		markings;
	bool		awake, excused, busy;

end:
	do
	:: d_step {
		lwlock_acquire(markings < NMARKINGS);
		watch(bit_of(LXID) | bit_of(SLEEPLESS));
		array_exclusive = omitted != MARK_LOCK;
		markings++
	}
		atomic {
			d_step { awake = memory[AWAKE_BIT]; store_at_once(AWAKE_BIT, false) }
			read_barrier(MARK_BARRIER)
		}
		load(excused, SLEEPLESS);
		load(busy, LXID);
		if
		:: awake && ((excused && omitted != SLEEPLESS_FLAG) || (busy && omitted != SECOND_LOOK)) ->
			set_bit()
		:: else
		fi;
		d_step {
			lwlock_release();
			watch(0);
			array_exclusive = false;
			awake = false; excused = false; busy = false
		}
	od
}

/*
 * sc_count_asleep(), under ProcArrayLock in shared mode.  A stale bit is one
 * from a moment since the lock was taken, and this may run at any of those.
 */
proctype scanner()
{
end:
	do
	:: d_step { !array_exclusive -> assert(memory[AWAKE_BIT] || !has_xmin) }
	od
}

init
{
	atomic {
		read_omitted();
		watched[0] = bit_of(AWAKE_BIT);
		run backend(0);
		run marker(1);
		run scanner();
		run flusher()
	}
}
