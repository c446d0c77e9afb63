/*
 * Shared memory in which stores are delayed and loads are stale, as on ARM.
 *
 * Each CPU holds back one store per location.  Its own loads see that store;
 * it reaches memory at any later time, in any order with the CPU's stores to
 * other locations.
 *
 * A load returns any value that the location has held since the CPU's last
 * read barrier, but none older than one that the CPU has loaded or stored
 * there.  That is a load performed early, ahead of other loads and of stores.
 * Neither a branch nor an address dependency holds it back.
 *
 * Two things are left out.  A store never passes an earlier load.  And a store
 * reaches memory for all CPUs at once, which is so on ARMv8 but not on POWER.
 *
 * The including file defines NCPUS (at most 5), NLOCATIONS (at most 10),
 * NLOADED (load() is used only on locations below it) and HISTORY (the most
 * changes of one location that a CPU can be behind by).
 */

#define NOTHING 255

byte		memory[NLOCATIONS];
byte		delayed[NCPUS * NLOCATIONS] = NOTHING;
byte		ndelayed[NCPUS];
byte		history[NLOADED * HISTORY];	/* former values, latest first */
byte		lag[NCPUS * NLOCATIONS];	/* how many of them a load may return */
short		watched[NCPUS];		/* see watch() */

hidden byte each;				/* loop counter within one step */

/*
 * The guard to leave out, or 0.  It is read when the search starts, so that
 * one verifier serves for all mutants.
 */
byte		omitted;

#define read_omitted() c_code { now.omitted = atoi(getenv("OMIT")); }

#define bit_of(n)	(1 << (n))
#define slot(at)	delayed[cpu * NLOCATIONS + (at)]
#define my_lag(at)	lag[cpu * NLOCATIONS + (at)]

/*
 * Name the locations that this CPU may load from here on.  Not tracking the
 * others saves states.  One that is added starts out fresh, so add only at the
 * start or at a read barrier.
 */
inline watch(locations)
{
	for (each : 0 .. NLOCATIONS - 1) {
		my_lag(each) = ((locations) & bit_of(each) -> my_lag(each) : 0)
	}
	watched[cpu] = locations
}

/*
 * A load can share an atomic sequence with the step after it and lose nothing,
 * since it can still return what it would have returned earlier.
 */
inline load(into, at)
{
	atomic {
		assert(watched[cpu] & bit_of(at));
		do
		:: my_lag(at) > 0 -> my_lag(at)--
		:: break
		od;
		into = (slot(at) != NOTHING -> slot(at) :
				(my_lag(at) == 0 -> memory[at] :
				 history[(at) * HISTORY + my_lag(at) - 1]))
	}
}

inline store(at, value)
{
	d_step {
		ndelayed[cpu] = ndelayed[cpu] + (slot(at) == NOTHING);
		slot(at) = value
	}
}

/* The halves of a barrier.  Like watch(), catch_up() belongs in a d_step. */
#define drained (ndelayed[cpu] == 0)

inline catch_up()
{
	for (each : 0 .. NLOCATIONS - 1) {
		my_lag(each) = 0
	}
	skip
}

inline read_barrier(guard)
{
	d_step {
		if
		:: omitted != guard -> catch_up()
		:: else
		fi;
		skip
	}
}

/*
 * This orders no load: later ones stay as stale as they were.  But it waits,
 * and so would add up to a full barrier with a read barrier that follows.  Put
 * it after any such read barrier, just before the next store.
 */
#define write_barrier(guard) (drained || omitted == guard)

/*
 * Taking or releasing an LWLock is an atomic read-modify-write, which is a full
 * barrier.  An attempt that fails is assumed to order nothing.  These macros
 * belong at the start of a d_step.
 */
#define lwlock_acquire(is_free) drained && (is_free) -> catch_up()
#define lwlock_release() drained -> catch_up()

/*
 * Taking a spinlock keeps later accesses behind it, and does not wait for
 * earlier stores.  Releasing one waits for those, and lets later loads pass.
 * Later stores may pass it too: to allow for that, issue them first and name
 * in "done" the stores that the release waits for.
 */
#define spin_acquire(lock) d_step { !lock -> catch_up(); lock = true }
#define spin_release(lock, done) d_step { done -> lock = false }

/* A delayed store reaches memory, and the other CPUs fall behind. */
inline flush(at)
{
	if
	:: slot(at) != memory[at] && at < NLOADED ->
		each = HISTORY - 1;
		do
		:: each > 0 ->
			history[at * HISTORY + each] = history[at * HISTORY + each - 1];
			each--
		:: else -> break
		od;
		history[at * HISTORY] = memory[at];
		for (each : 0 .. NCPUS - 1) {
			if
			:: each != cpu && watched[each] & bit_of(at) ->
				lag[each * NLOCATIONS + at]++;
				assert(lag[each * NLOCATIONS + at] <= HISTORY)
			:: else
			fi
		}
	:: else
	fi;
	memory[at] = slot(at);
	my_lag(at) = 0;
	slot(at) = NOTHING;
	ndelayed[cpu]--
}

/* A store that is not delayed.  It belongs in a d_step. */
inline store_at_once(at, value)
{
	ndelayed[cpu] = ndelayed[cpu] + (slot(at) == NOTHING);
	slot(at) = value;
	flush(at)
}

/* A full barrier if it succeeds.  If it fails, it orders no load. */
inline compare_and_swap(succeeded, at, expected, value)
{
	d_step {
		drained -> succeeded = memory[at] == (expected);
		if
		:: succeeded -> store_at_once(at, value); catch_up()
		:: else -> my_lag(at) = 0
		fi;
		skip
	}
}

#define may_flush(c, at) \
	:: c < NCPUS && at < NLOCATIONS && delayed[c * NLOCATIONS + at] != NOTHING -> \
		cpu = c; location = at
#define may_flush_any(c) \
	may_flush(c, 0) may_flush(c, 1) may_flush(c, 2) may_flush(c, 3) \
	may_flush(c, 4) may_flush(c, 5) may_flush(c, 6) may_flush(c, 7) \
	may_flush(c, 8) may_flush(c, 9)

proctype flusher()
{
	byte		cpu, location;

end:
	do
	:: atomic {
		if
		may_flush_any(0)
		may_flush_any(1)
		may_flush_any(2)
		may_flush_any(3)
		may_flush_any(4)
		fi;
		d_step { flush(location); cpu = 0; location = 0 }
	}
	od
}
