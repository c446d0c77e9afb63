/*
 * One place in the ring of src/subtrans_map.c, which is recycled twice while
 * parents are set and looked up.  A page holds one xid, whose parent is named
 * by the page's number.
 *
 * A lookup may decline to answer.  If it answers, that must be the xid's
 * parent, or "none" provided that the parent had not been set when it began.
 */

/* Guards; "./check" leaves out each in turn */
#define UNTAG_BARRIER	1		/* sc_map_zero_page(), before the memset */
#define RETAG_BARRIER	2		/* sc_map_zero_page(), after it */
#define FIRST_CHECK		3		/* lookup() */
#define SECOND_CHECK	4		/* lookup() */
#define SETTER_CHECK	5		/* sc_map_set_parent() */

#define NPAGES		3
#define NO_PAGE		0

#define TAG			0
#define PARENT		1
#define NLOCATIONS	2
#define NCPUS		4

#include "memory.pml"

bool		mutex;
byte		newest_page;		/* xids have been assigned up to here */
bool		parent_set[NPAGES + 1];

/*
 * sc_map_zero_page().  Releasing a spinlock orders the stores before it, but
 * lets later ones move up.  So here the store to the page is issued first, and
 * the release waits for the tag alone.
 */
proctype zeroer(byte cpu)
{
	do
	:: newest_page < NPAGES ->
		d_step { !mutex -> mutex = true }
		store(TAG, NO_PAGE);
		barrier(UNTAG_BARRIER);
		store(PARENT, 0);
		d_step { slot(TAG) == NOTHING -> mutex = false }
		barrier(RETAG_BARRIER);
		store(TAG, newest_page + 1);
		d_step { drained -> newest_page++ }	/* XidGenLock is released */
	:: else -> break
	od
}

/* sc_map_set_parent() */
proctype setter(byte cpu; byte page)
{
	d_step { newest_page >= page && !mutex -> mutex = true }
	if
	:: load(TAG) == page || omitted == SETTER_CHECK -> store(PARENT, page)
	:: else
	fi;
	d_step { drained -> mutex = false; parent_set[page] = true }
}

/* lookup() */
proctype reader(byte cpu)
{
	byte		page, parent;
	bool		was_set;

	select(page : 1 .. NPAGES);
	was_set = parent_set[page];
	if
	:: load(TAG) == page || omitted == FIRST_CHECK ->
		parent = load(PARENT);
		if
		:: load(TAG) == page || omitted == SECOND_CHECK ->
			assert(parent == page || (parent == 0 && !was_set))
		:: else
		fi
	:: else
	fi
}

init
{
	atomic {
		read_omitted();
		run zeroer(0);
		run setter(1, 1);
		run setter(2, 2);
		run reader(3);
		run flusher()
	}
}
