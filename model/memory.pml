/*
 * Shared memory in which stores are delayed and reordered.
 *
 * Each CPU holds back one store per location.  Its own loads see that store;
 * other CPUs see it at any later time, in any order with the CPU's stores to
 * other locations.  Loads are performed in program order, so read barriers
 * are taken for granted.
 *
 * The including file defines NCPUS (at most 4) and NLOCATIONS (at most 10).
 */

#define NOTHING 255

byte		memory[NLOCATIONS];
byte		delayed[NCPUS * NLOCATIONS] = NOTHING;
byte		ndelayed[NCPUS];

/*
 * The guard to leave out, or 0.  It is read when the search starts, so that
 * one verifier serves for all mutants.
 */
byte		omitted;

#define read_omitted() c_code { now.omitted = atoi(getenv("OMIT")); }

#define slot(at) delayed[cpu * NLOCATIONS + (at)]
#define load(at) (slot(at) != NOTHING -> slot(at) : memory[at])

inline store(at, value)
{
	d_step {
		ndelayed[cpu] = ndelayed[cpu] + (slot(at) == NOTHING);
		slot(at) = value
	}
}

/*
 * Wait until this CPU's stores are visible.  That is a full barrier.  It also
 * stands for a write barrier, which is weaker only in letting later loads
 * pass: no writer modelled here loads anything that its locks do not protect
 * between a write barrier and its next full barrier.
 */
#define drained (ndelayed[cpu] == 0)
#define barrier(guard) (drained || omitted == guard)

#define may_flush(c, at) \
	:: d_step { \
		c < NCPUS && at < NLOCATIONS && delayed[c * NLOCATIONS + at] != NOTHING -> \
		memory[at] = delayed[c * NLOCATIONS + at]; \
		delayed[c * NLOCATIONS + at] = NOTHING; \
		ndelayed[c]-- \
	}
#define may_flush_any(c) \
	may_flush(c, 0) may_flush(c, 1) may_flush(c, 2) may_flush(c, 3) \
	may_flush(c, 4) may_flush(c, 5) may_flush(c, 6) may_flush(c, 7) \
	may_flush(c, 8) may_flush(c, 9)

proctype flusher()
{
end:
	do
	may_flush_any(0)
	may_flush_any(1)
	may_flush_any(2)
	may_flush_any(3)
	od
}
