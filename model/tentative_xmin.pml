/*
 * The claim that a backend makes for its xmin: tentative_xmin.[ch] and
 * get_snapshot.h, with the patch settle-tentative-xmins.
 *
 * A reader takes snapshots while transactions commit, oldest first.  Again and
 * again a scanner looks at its xmin, as ComputeXidHorizons() or a check for
 * recovery conflicts does.  The shared snapshot is reduced to its version,
 * which also serves as its xmin; snapshot.pml covers the copy.
 *
 * - No scanner acts on an xmin that is never confirmed, then or later.
 * - No scanner acts on an xmin that an earlier horizon has passed.
 * - A snapshot stays at or above every horizon for as long as it is held.
 *
 * A confirmed xmin is withdrawn too, if complete() finds the lists rearranged
 * or runs out of memory.  That stores the claim that is there already, so to
 * others it is a snapshot held for a moment, and it is modelled as one.  A
 * scanner may act on such an xmin.
 */

/* Guards; "./check" leaves out each in turn */
#define CLAIMS				1	/* all of it: scanners take any xmin they find */
#define REVOCATION			2	/* a scanner just ignores a tentative xmin */
#define REVOKING_CAS		3	/* sc_settle_xmin() does not mind if it fails */
#define CONFIRMING_CAS		4	/* sc_confirm_xmin() uses a plain store */
#define CLAIM_BARRIER		5	/* sc_claim_xmin() */
#define WITHDRAW_BARRIER	6	/* sc_withdraw_xmin() */
#define WITHDRAWAL			7	/* the same leaves the claim tentative */
#define ATTEMPT_NUMBER		8	/* a claim holds nothing but its flags */
#define XMIN_REREAD			9	/* a scanner keeps the xmin that it saw first */
#define CLAIM_REREAD		10	/* sc_settle_xmin(), after it reads the xmin */
#define BARRIER_BEFORE_XMIN 11	/* sc_settle_xmin() */
#define BARRIER_AFTER_XMIN	12	/* sc_settle_xmin() */
#define FULL_BARRIER		13	/* try_lock_free() */
#define SECOND_CHECK		14	/* try_lock_free(), of the version */

#define NCOMMITS	2
#define NSNAPSHOTS	2
#define ATTEMPTS	2			/* for one snapshot, as LOCK_FREE_ATTEMPTS */
#define ALL_ATTEMPTS 3			/* after so many, the reader takes the lock */

/* What is accessed without a lock */
#define VERSION		0
#define CLAIM		1
#define PROC_XMIN	2
#define NLOCATIONS	3
#define NLOADED		3
#define NCPUS		4
#define HISTORY		(3 * ALL_ATTEMPTS + NSNAPSHOTS)

#include "memory.pml"

#define TENTATIVE	1
#define REVOKED		2
#define number		(omitted == ATTEMPT_NUMBER -> 0 : attempts << 2)

/* For the assertions, an xmin says which attempt stored it, or 0 for none. */
#define stored_by(attempt, xid) ((attempt) << 2 | (xid))
#define attempt_of(xmin)	((xmin) >> 2)
#define xid_of(xmin)		((xmin) & 3)

/* ProcArrayLock, and what is accessed only under it */
byte		array_shared;
byte		count = 1;			/* also the oldest running xid */

/* For the assertions alone */
byte		horizon;			/* the highest so far */
byte		failed;				/* the attempts that were never confirmed */
byte		undecided;			/* the attempt that is under way, or 0 */
bool		acted_on;			/* on that one's xmin */

/* Nobody scans while the lock is held exclusively, so this is one step. */
proctype writer(byte cpu)
{
end:
	do
	:: d_step {
		array_shared == 0 && count <= NCOMMITS ->
		count++;
		store_at_once(VERSION, count)
	}
	od
}

/* With sc_claim_xmin(), sc_confirm_xmin() and sc_withdraw_xmin() */
inline try_lock_free()
{
	do
	:: tries == ATTEMPTS || attempts == ALL_ATTEMPTS -> break
	:: atomic {
		tries < ATTEMPTS && attempts < ALL_ATTEMPTS -> tries++;
		attempts++;
		undecided = attempts;
		load(version, VERSION);
		store(CLAIM, number | TENTATIVE)
	}
		atomic {
			write_barrier(CLAIM_BARRIER);
			store(PROC_XMIN, stored_by(attempts, version))
		}
		if
		:: d_step { drained -> catch_up() }
		:: omitted == FULL_BARRIER
		fi;
		atomic { load(second, VERSION); ok = second == version || omitted == SECOND_CHECK; second = 0 }
		if
		:: ok && omitted != CONFIRMING_CAS ->
			compare_and_swap(ok, CLAIM, number | TENTATIVE, number)
		:: ok && omitted == CONFIRMING_CAS -> store(CLAIM, number)
		:: else
		fi;
		atomic {
			assert(ok || !acted_on);
			undecided = 0;
			acted_on = false;
			if
			:: ok -> goto served
			:: else
			fi;
			failed = failed | bit_of(attempts);
			version = 0;
			store(PROC_XMIN, 0)
		}
		atomic {
			write_barrier(WITHDRAW_BARRIER);
			if
			:: omitted != WITHDRAWAL -> store(CLAIM, number)
			:: else
			fi
		}
	od;
	skip
}

/* sc_fetch_locked().  Under the lock an xmin needs no claim, as in core. */
inline get_locked()
{
	d_step { lwlock_acquire(true); array_shared++; version = count }
	store(PROC_XMIN, stored_by(0, version));
	d_step { lwlock_release(); array_shared-- }
}

proctype reader(byte cpu)
{
	byte		snapshots, attempts, tries, version, second;
	bool		ok;

	do
	:: snapshots < NSNAPSHOTS ->
		try_lock_free();
		get_locked();
served:
		/* Any amount of time passes before this, the snapshot's last use. */
		atomic {
			assert(horizon <= version);
			store(PROC_XMIN, 0);
			snapshots++; tries = 0; version = 0; ok = false
		}
	:: else -> break
	od
}

/* sc_settle_xmin(): replace xmin by one that may be acted on, or by 0. */
inline settle()
{
	do
	:: atomic {
		load(claim, CLAIM);
		if
		:: claim & TENTATIVE
		:: else -> read_barrier(BARRIER_BEFORE_XMIN)
		fi
	}
		if
		:: claim & TENTATIVE ->
			if
			:: claim & REVOKED || omitted == REVOCATION -> ok = true
			:: else -> compare_and_swap(ok, CLAIM, claim, claim | REVOKED)
			fi;
			atomic {
				claim = 0;
				if
				:: ok || omitted == REVOKING_CAS -> xmin = 0; ok = false; break
				:: else
				fi
			}
		:: else ->
			atomic {
				if
				:: omitted != XMIN_REREAD -> load(xmin, PROC_XMIN)
				:: else
				fi;
				read_barrier(BARRIER_AFTER_XMIN)
			}
			atomic {
				load(second, CLAIM);
				if
				:: second == claim || omitted == CLAIM_REREAD -> second = 0; claim = 0; break
				:: else -> second = 0; claim = 0
				fi
			}
		fi
	od;
	skip
}

proctype scanner(byte cpu)
{
	byte		xmin, claim, second;
	bool		ok;

end:
	do
	:: d_step {
		lwlock_acquire(true);
		watch(bit_of(CLAIM) | bit_of(PROC_XMIN));
		array_shared++
	}
		load(xmin, PROC_XMIN);

		/*
		 * Core need not settle an xmin that can't change its result.  A current
		 * one is such for a horizon, but not for GetCurrentVirtualXIDs().
		 */
		if
		:: xmin == 0 || xid_of(xmin) == count -> xmin = 0
		:: xmin != 0 && omitted != CLAIMS -> settle()
		:: xmin != 0 && omitted == CLAIMS
		fi;

		d_step {
			lwlock_release();
			watch(0);
			array_shared--;
			if
			:: xmin != 0 ->
				acted_on = acted_on || (undecided != 0 && attempt_of(xmin) == undecided);
				assert(!(failed & bit_of(attempt_of(xmin))));
				assert(horizon <= xid_of(xmin));
				horizon = xid_of(xmin)
			:: else -> horizon = count
			fi;
			xmin = 0
		}
	od
}

/* All that a scanner can notice of others is that they revoke a claim. */
proctype other_scanners(byte cpu)
{
end:
	do
	:: d_step {
		omitted != CLAIMS && (memory[CLAIM] & (TENTATIVE | REVOKED)) == TENTATIVE ->
		store_at_once(CLAIM, memory[CLAIM] | REVOKED)
	}
	od
}

init
{
	atomic {
		read_omitted();
		memory[VERSION] = 1;
		watched[0] = bit_of(VERSION);
		run reader(0);
		run writer(1);
		run scanner(2);
		run other_scanners(3);
		run flusher()
	}
}
