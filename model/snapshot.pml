/*
 * The shared snapshot: src/serve.c, src/events.c, src/entry.[ch] and
 * src/xid_queue.[ch].  Define INCREMENTAL for that strategy, else it is rebuild.
 *
 * Two writers run NXIDS transactions between them, in every order.  Readers
 * take snapshots, and a horizon is computed at any time.  Each snapshot must
 *
 * - be what a scan would have given at its completion count,
 * - show every commit that had returned when it was asked for, and
 * - stay at or above every horizon for as long as it is held.
 */

/* Guards; "./check" leaves out each in turn */
#define FULL_BARRIER		1	/* try_lock_free() */
#define SECOND_CHECK		2	/* try_lock_free() */
#define VALIDATE_BARRIER	3	/* sc_entry_validate() */
#define UPDATE_BARRIER		4	/* sc_event_apply() */
#define QUEUE_BARRIER		5	/* push() */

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
#define PROC_XMIN(reader) (4 + (reader))
#define QUEUE_HEAD	6
#define QUEUE(i)	(7 + (i))
#define NLOCATIONS	10
#define NCPUS		4

#include "memory.pml"

#define INVALID		0
#define UPDATING	99

/* Locks.  Releasing one is a full barrier. */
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

#define bit_of(xid) (1 << (xid))
#define scan_xmax	(latest_completed + 1)
#define scan_xip	(running & (bit_of(scan_xmax) - 1))
#define oldest(xids, otherwise) \
	((xids) & 2 -> 1 : ((xids) & 4 -> 2 : ((xids) & 8 -> 3 : otherwise)))

inline validate()
{
	barrier(VALIDATE_BARRIER);
	store(VERSION, count)
}

/* GetNewTransactionId() and sc_queue_announce() */
inline begin()
{
	d_step {
		!xid_gen_lock -> xid_gen_lock = true;
		xid = next_xid;
		next_xid++;
		running = running | bit_of(xid)
	}
#ifdef INCREMENTAL
	store(QUEUE(xid - 1), xid);
	barrier(QUEUE_BARRIER);
	store(QUEUE_HEAD, xid);
#endif
	d_step { drained -> xid_gen_lock = false }
}

/* sc_event_apply() */
inline apply()
{
	store(VERSION, UPDATING);
	barrier(UPDATE_BARRIER);
	xids = load(XIP) & ~bit_of(xid);
	do
	:: queue_tail != load(QUEUE_HEAD) ->
		item = load(QUEUE(queue_tail));
		if
		:: d_step {
			item < scan_xmax -> queue_tail++;
			xids = (item == xid -> xids : xids | bit_of(item))
		}
		:: item >= scan_xmax -> break
		fi
	:: queue_tail == load(QUEUE_HEAD) -> break
	od;
	atomic {
		store(XIP, xids);
		store(XMIN, oldest(xids, scan_xmax));
		store(XMAX, scan_xmax);
		xids = 0;
		item = 0
	}
	validate()
}

/* ProcArrayEndTransaction() */
inline commit()
{
	d_step {
		!array_exclusive && array_shared == 0 -> array_exclusive = true;
		running = running & ~bit_of(xid);
		latest_completed = (xid > latest_completed -> xid : latest_completed);
		count++;
		true_xmax[count] = scan_xmax;
		true_xip[count] = scan_xip
	}
#ifdef INCREMENTAL
	apply();
#else
	store(VERSION, INVALID);
#endif
	d_step { drained -> array_exclusive = false; acknowledged = count; xid = 0 }
}

proctype writer(byte cpu; byte transactions)
{
	byte		xid, xids, item;

	do
	:: transactions > 0 -> begin(); commit(); transactions--
	:: else -> break
	od
}

/* sc_entry_copy() */
inline copy()
{
	d_step { my_count = 0; xmin = load(XMIN) }
	xmax = load(XMAX);
	xip = load(XIP)
}

inline try_lock_free()
{
	do
	:: attempt == ATTEMPTS -> break
	:: attempt < ATTEMPTS ->
		d_step { attempt++; version = load(VERSION) }
		if
		:: version == INVALID -> break
		:: version == UPDATING
		:: else ->
			if
			:: my_count != version -> copy()
			:: else
			fi;
			store(PROC_XMIN(cpu), xmin);
			barrier(FULL_BARRIER);
			if
			:: load(VERSION) == version || omitted == SECOND_CHECK ->
				my_count = version;
				goto served
			:: else -> store(PROC_XMIN(cpu), 0)
			fi
		fi
	od
}

/* get_after_miss() and get_locked() */
inline get_locked()
{
#ifndef INCREMENTAL
	/* With single flight, a reader may wait for the builder and try again. */
	if
	:: d_step { drained && !build_lock -> build_lock = true; builder = true }
	:: build_lock
	:: build_lock && !waited ->
		d_step { !build_lock -> waited = true; attempt = 0 }
		goto again
	fi;
#endif
	d_step { drained && !array_exclusive -> array_shared++ }
	version = load(VERSION);
	if
	:: my_count == count
	:: my_count != count && version == count -> copy()
	:: else ->
		d_step { xmax = scan_xmax; xip = scan_xip; xmin = oldest(xip, xmax) }
		if
		:: builder ->
			atomic { store(XMIN, xmin); store(XMAX, xmax); store(XIP, xip) }
			validate()
		:: else
		fi
	fi;
	atomic { my_count = count; store(PROC_XMIN(cpu), xmin) }
	d_step { drained -> array_shared-- }
	d_step { build_lock = build_lock && !builder; builder = false }
}

proctype reader(byte cpu; byte snapshots)
{
	byte		xmin, xmax, xip, my_count;
	byte		version, attempt, must_show;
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
			version = 0; attempt = 0; must_show = 0; waited = false
		}
	:: snapshots == 0 -> break
	od
}

/* ComputeXidHorizons(), which holds ProcArrayLock in shared mode */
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
		run reader(0, 2);
#ifdef INCREMENTAL
		/* Readers write nothing that another reads, so one is enough. */
		memory[VERSION] = 1;
		memory[XMIN] = 1;
		memory[XMAX] = 1;
#else
		run reader(1, 1);
#endif
		run writer(2, 1);
		run writer(3, NXIDS - 1);
		run vacuum();
		run flusher()
	}
}
