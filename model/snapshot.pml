/*
 * The shared snapshot: shared_snapshot.h, get_snapshot.h, src/rebuild/, apply.c
 * and xid_queue.[ch].  Define INCREMENTAL for that strategy, else it
 * is rebuild.
 *
 * Two writers run NXIDS transactions between them, in every order.  Readers
 * take snapshots, and a horizon is computed at any time.  Each snapshot must
 *
 * - be what a scan would have given at its completion count,
 * - show every commit that had returned when it was asked for, and
 * - stay at or above every horizon for as long as it is held.
 *
 * Horizons here respect every xmin, and any attempt may fail as if its claim
 * had been revoked or the lists rearranged.  tentative_xmin.pml shows which xmins a
 * horizon may ignore.
 *
 * Under rebuild XIP is the plain array.  Under the incremental strategy it is
 * the position of a list; lists.pml shows that this is as good as the xids.
 */

/* Guards; "./check" leaves out each in turn */
#define FULL_BARRIER		1	/* try_lock_free() */
#define SECOND_CHECK		2	/* try_lock_free() */
#define PUBLISH_BARRIER		3	/* sc_shared_publish() */
#define UPDATE_BARRIER		4	/* sc_shared_begin_update() */
#define QUEUE_BARRIER		5	/* push() */
#define FULL_BARRIER_LOADS	6	/* leaves a write barrier in its place */
#define FULL_BARRIER_STORES 7	/* leaves a read barrier in its place */
#define COPY_BARRIER		8	/* sc_shared_read(), in try_lock_free() */
#define LOCKED_BARRIER		9	/* sc_shared_read(), in sc_fetch_locked() */
#define TAKE_BARRIER		10	/* sc_queue_take() */

#ifdef INCREMENTAL
#define NXIDS		3
#else
#define NXIDS		2			/* leaves room for a second reader */
#endif
#define ATTEMPTS	2			/* LOCK_FREE_ATTEMPTS */

/* What is accessed without a lock.  A set of xids is a bit mask. */
#define VERSION		0
#define XMIN		1
#define XMAX		2
#define XIP			3
#define QUEUE_HEAD	4
#define QUEUE(i)	(5 + (i))
#define PROC_XMIN(reader) (8 + (reader))
#define NLOCATIONS	10
#define NLOADED		8
#define NCPUS		4
#define HISTORY		(2 * NXIDS + 1)

#define ENTRY		15			/* VERSION to XIP, for watch() */
#define ENTRY_AND_QUEUE 255

#include "memory.pml"

#define INVALID		0
#define UPDATING	99

/* LWLocks */
bool		xid_gen_lock, build_lock, array_exclusive;
byte		array_shared;

/* What is accessed only under those */
byte		next_xid = 1;
byte		latest_completed;
byte		running;
byte		count = 1;			/* xactCompletionCount */
byte		queue_tail;

/* For the assertions alone */
byte		true_xmax[NXIDS + 2] = 1;	/* by count */
byte		true_xip[NXIDS + 2];
byte		acknowledged = 1;	/* count of the last commit that returned */
byte		horizon;			/* the highest so far */

#define scan_xmax	(latest_completed + 1)
#define scan_xip	(running & (bit_of(scan_xmax) - 1))
#define oldest(xids, otherwise) \
	((xids) & 2 -> 1 : ((xids) & 4 -> 2 : ((xids) & 8 -> 3 : otherwise)))

/* The end of sc_shared_publish() */
inline publish()
{
	write_barrier(PUBLISH_BARRIER);
	store(VERSION, count)
}

/* GetNewTransactionId() and sc_queue_announce() */
inline begin()
{
	d_step {
		lwlock_acquire(!xid_gen_lock);
		xid_gen_lock = true;
		xid = next_xid;
		next_xid++;
		running = running | bit_of(xid)
	}
#ifdef INCREMENTAL
	store(QUEUE(xid - 1), xid);
	write_barrier(QUEUE_BARRIER);
	store(QUEUE_HEAD, xid);
#endif
	d_step { lwlock_release(); xid_gen_lock = false }
}

/* sc_event_apply().  The old version stands while the draft is edited. */
inline apply()
{
	atomic { load(xids, XIP); xids = xids & ~bit_of(xid) }
	do
	:: atomic {
		load(head, QUEUE_HEAD);
		if
		:: queue_tail == head -> head = 0; break
		:: else -> head = 0; read_barrier(TAKE_BARRIER)
		fi
	}
	atomic {
		load(item, QUEUE(queue_tail));
		if
		:: item < scan_xmax ->
			queue_tail++;
			xids = (item == xid -> xids : xids | bit_of(item));
			item = 0
		:: else -> item = 0; break
		fi
	}
	od;

	atomic { store(VERSION, UPDATING); d_step { watch(0) } }
	atomic {
		write_barrier(UPDATE_BARRIER);
		store(XIP, xids);
		store(XMIN, oldest(xids, scan_xmax));
		store(XMAX, scan_xmax);
		xids = 0
	}
	publish()
}

/* sc_event_inpublish() */
inline inpublish()
{
	atomic {
		load(version, VERSION);
		if
		:: version != INVALID -> store(VERSION, INVALID)
		:: else
		fi;
		d_step { watch(0); version = 0 }
	}
}

/* ProcArrayEndTransaction() */
inline commit()
{
	d_step {
		lwlock_acquire(!array_exclusive && array_shared == 0);
		watch(ENTRY_AND_QUEUE);
		array_exclusive = true;
		running = running & ~bit_of(xid);
		latest_completed = (xid > latest_completed -> xid : latest_completed);
		count++;
		true_xmax[count] = scan_xmax;
		true_xip[count] = scan_xip
	}
#ifdef INCREMENTAL
	apply();
#else
	inpublish();
#endif
	d_step { lwlock_release(); array_exclusive = false; acknowledged = count; xid = 0 }
}

proctype writer(byte cpu; byte transactions)
{
	byte		xid, xids, head, item, version;

	do
	:: transactions > 0 -> begin(); commit(); transactions--
	:: else -> break
	od
}

/*
 * sc_shared_read(), and under rebuild sc_shared_copy_arrays().  The incremental
 * strategy keeps the old snapshot until the copy proves good, but that one is
 * outdated and so of no more use.
 */
inline copy()
{
	my_count = 0;
	load(xmin, XMIN);
	load(xmax, XMAX);
	load(xip, XIP)
}

inline full_barrier()
{
	d_step {
		drained || omitted == FULL_BARRIER || omitted == FULL_BARRIER_STORES ->
		if
		:: omitted == FULL_BARRIER || omitted == FULL_BARRIER_LOADS
		:: else -> catch_up()
		fi;
		skip
	}
}

/* Forget what no longer matters, to save states. */
inline finish_loading()
{
	d_step {
		watch((snapshots > 0 -> ENTRY : 0));
		version = 0; second = 0; attempt = 0; waited = false
	}
}

inline try_lock_free()
{
next_attempt:
	do
	:: attempt == ATTEMPTS -> break
	:: attempt < ATTEMPTS ->
		atomic {
			attempt++;
			load(version, VERSION);
			if
			:: version == INVALID -> break
			:: version == UPDATING -> goto next_attempt
			:: version == my_count && version != INVALID
			:: else -> read_barrier(COPY_BARRIER)
			fi
		}
		atomic {
			if
			:: my_count != version -> copy()
			:: else
			fi;
			store(PROC_XMIN(cpu), xmin)
		}
		full_barrier();
		atomic {
			load(second, VERSION);
			if
			:: second == version || omitted == SECOND_CHECK ->
				my_count = version;
				finish_loading();
				goto served
			:: version = 0; second = 0; store(PROC_XMIN(cpu), 0)
			fi
		}
	od
}

/* sc_rebuild_fetch() and sc_fetch_locked() */
inline get_locked()
{
#ifndef INCREMENTAL
	/* With single flight, a reader may wait for the builder and try again. */
	if
	:: d_step { lwlock_acquire(!build_lock); build_lock = true; builder = true }
	:: build_lock
	:: build_lock && !waited ->
		d_step { !build_lock -> waited = true; attempt = 0 }
		goto again
	fi;
#endif
	atomic { version = 0; attempt = 0; d_step { watch(0) } }
	d_step { lwlock_acquire(!array_exclusive); watch(ENTRY); array_shared++ }
	atomic { load(version, VERSION); read_barrier(LOCKED_BARRIER) }
	if
	:: my_count == count
	:: my_count != count && version == count -> atomic { copy() }
	:: else ->
		d_step { xmax = scan_xmax; xip = scan_xip; xmin = oldest(xip, xmax) }
		if
		:: builder ->
			atomic { store(XMIN, xmin); store(XMAX, xmax); store(XIP, xip) }
			publish()
		:: else
		fi
	fi;
	atomic { my_count = count; finish_loading(); store(PROC_XMIN(cpu), xmin) }
	d_step { lwlock_release(); array_shared-- }
	d_step { build_lock = build_lock && !builder; builder = false }
}

proctype reader(byte cpu; byte snapshots)
{
	byte		xmin, xmax, xip, my_count;
	byte		version, second, attempt, must_show;
	bool		builder, waited;

	do
	:: d_step { snapshots > 0 -> snapshots--; must_show = acknowledged }
again:
		try_lock_free();
		get_locked();
served:
		/* Any amount of time passes before this, the snapshot's last use. */
		atomic {
			assert(xmax == true_xmax[my_count] && xip == true_xip[my_count] &&
				   xmin == oldest(xip, xmax));
			assert(my_count >= must_show);
			assert(horizon <= xmin);
			store(PROC_XMIN(cpu), 0);
			must_show = 0
		}
	:: snapshots == 0 -> break
	od
}

/*
 * ComputeXidHorizons(), which holds ProcArrayLock in shared mode.  A stale xmin
 * is one from a moment since it took the lock, and it may run at any of those.
 */
#define held_back(xid, reader) \
	(memory[PROC_XMIN(reader)] != 0 && memory[PROC_XMIN(reader)] < xid -> \
	 memory[PROC_XMIN(reader)] : xid)

proctype vacuum()
{
	byte		xid;

end:
	do
	:: d_step {
		!array_exclusive -> xid = oldest(scan_xip, scan_xmax);
		xid = held_back(xid, 0);
		xid = held_back(xid, 1);
		horizon = (xid > horizon -> xid : horizon);
		xid = 0
	}
	od
}

init
{
	atomic {
		read_omitted();
		watched[0] = ENTRY;
		run reader(0, 2);
#ifdef INCREMENTAL
		/* Readers write nothing that another reads, so one is enough. */
		memory[VERSION] = 1;
		memory[XMIN] = 1;
		memory[XMAX] = 1;
#else
		watched[1] = ENTRY;
		run reader(1, 1);
#endif
		run writer(2, 1);
		run writer(3, NXIDS - 1);
		run vacuum();
		run flusher()
	}
}
