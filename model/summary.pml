/*
 * One place in the ring of page summaries of src/cache/subtrans_map.c.  It passes
 * from page 1, which has two children, to page 2, which has one, while their
 * parents are set in any order and at any time after their page is zeroed.
 *
 * sc_map_rules_out() may decline.  If it rules out a child that its caller has
 * found, the child's parent must follow the bound.  It has no barrier, and the
 * model shows what it relies on instead: the caller's, on finding the child.
 */

/* Guards; "./check" leaves out each in turn */
#define SETTER_CHECK	1		/* sc_map_set_parent(), the summary's page */
#define READER_CHECK	2		/* sc_map_rules_out(), the same */
#define KEEP_OLDEST		3		/* without it, the last parent wins */
#define LOWER_OLDEST	4		/* without it, the first parent wins */
#define CALLER_BARRIER	5		/* see reader() */

#define NPAGES		2
#define NCHILDREN	3
#define NPARENTS	3			/* their xids are 1 to this */
#define NO_XID		0

#define page_of(child) (child < 2 -> 1 : 2)

#define SUMMARY		0
#define NLOCATIONS	1
#define NLOADED		1
#define NCPUS		5
#define HISTORY		(NPAGES + NCHILDREN)

#include "memory.pml"

/* One atomic word.  It starts out with page 0, which stands for NO_PAGE. */
#define make_summary(page, oldest) ((page) << 4 | (oldest))
#define summary_page	(summary >> 4)
#define summary_oldest	(summary & 15)

bool		mutex;
byte		newest_page;		/* xids have been assigned up to here */
byte		parent_of[NCHILDREN];	/* set once the child can be found */

/* sc_map_zero_page() */
proctype zeroer(byte cpu)
{
	do
	:: newest_page < NPAGES ->
		spin_acquire(mutex);
		store(SUMMARY, make_summary(newest_page + 1, NO_XID));
		spin_release(mutex, drained);
		d_step { lwlock_release(); newest_page++ }	/* XidGenLock */
	:: else -> break
	od
}

/* sc_map_set_parent(), with a CPU for each child */
proctype setter(byte cpu)
{
	byte		parent, summary;

	atomic { newest_page >= page_of(cpu) -> select(parent : 1 .. NPARENTS) }
	spin_acquire(mutex);
	load(summary, SUMMARY);
	if
	:: (summary_page == page_of(cpu) || omitted == SETTER_CHECK) &&
		(summary_oldest == NO_XID || omitted == KEEP_OLDEST ||
		 (parent < summary_oldest && omitted != LOWER_OLDEST)) ->
		store(SUMMARY, make_summary(page_of(cpu), parent))
	:: else
	fi;
	spin_release(mutex, drained);
	d_step { watch(0); parent_of[cpu] = parent }
}

/*
 * sc_map_rules_out().  On a primary the caller has found the child in a row,
 * under the buffer's content lock.  On a standby it has a snapshot that leaves
 * the child out, and serving that took a full barrier.  A read barrier is all
 * that is assumed of either.
 */
proctype reader(byte cpu)
{
	byte		child, bound, summary;

	atomic { select(child : 0 .. NCHILDREN - 1); select(bound : 1 .. NPARENTS) }
	parent_of[child] != NO_XID;
	read_barrier(CALLER_BARRIER);
	load(summary, SUMMARY);
	if
	:: (summary_page == page_of(child) || omitted == READER_CHECK) &&
		(summary_oldest == NO_XID || bound < summary_oldest) ->
		assert(bound < parent_of[child])
	:: else
	fi
}

init
{
	atomic {
		read_omitted();
		watched[0] = bit_of(SUMMARY);
		watched[1] = bit_of(SUMMARY);
		watched[2] = bit_of(SUMMARY);
		watched[3] = bit_of(SUMMARY);
		run setter(0);
		run setter(1);
		run setter(2);
		run reader(3);
		run zeroer(4);
		run flusher()
	}
}
