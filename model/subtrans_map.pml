/*
 * One place in the ring of src/cache/subtrans_map.c, which is recycled twice while
 * parents are set and looked up.  A page holds one xid, whose parent is named
 * by the page's number.
 *
 * A lookup may decline to answer.  If it answers, that must be the xid's
 * parent, or "none" provided that its caller did not know the parent to be set.
 */

/* Guards; "./check" leaves out each in turn */
#define UNTAG_BARRIER	1		/* sc_map_zero_page(), before the memset */
#define RETAG_BARRIER	2		/* sc_map_zero_page(), after it */
#define FIRST_CHECK		3		/* lookup() */
#define SECOND_CHECK	4		/* lookup() */
#define SETTER_CHECK	5		/* sc_map_set_parent() */
#define FIRST_BARRIER	6		/* lookup(), before it reads the parent */
#define SECOND_BARRIER	7		/* lookup(), after it */

#define NPAGES		3
#define NO_PAGE		0

#define TAG			0
#define PARENT		1
#define NLOCATIONS	2
#define NLOADED		2
#define NCPUS		4
#define HISTORY		(2 * NPAGES)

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
		spin_acquire(mutex);
		store(TAG, NO_PAGE);
		write_barrier(UNTAG_BARRIER);
		store(PARENT, 0);
		spin_release(mutex, slot(TAG) == NOTHING);
		write_barrier(RETAG_BARRIER);
		store(TAG, newest_page + 1);
		d_step { lwlock_release(); newest_page++ }	/* XidGenLock */
	:: else -> break
	od
}

/* sc_map_set_parent() */
proctype setter(byte cpu; byte page)
{
	byte		tag;

	newest_page >= page;
	spin_acquire(mutex);
	load(tag, TAG);
	if
	:: tag == page || omitted == SETTER_CHECK -> store(PARENT, page)
	:: else
	fi;
	spin_release(mutex, drained);
	parent_set[page] = true
}

/*
 * lookup().  The caller may have learnt under an LWLock that the parent is set.
 * Or it knows nothing, not even that xids have reached the page.
 */
proctype reader(byte cpu)
{
	byte		page, tag, parent;
	bool		was_set;

	select(page : 1 .. NPAGES);
	if
	:: d_step { lwlock_acquire(parent_set[page]); was_set = true }
	:: skip
	fi;
	load(tag, TAG);
	if
	:: tag == page || omitted == FIRST_CHECK ->
		read_barrier(FIRST_BARRIER);
		load(parent, PARENT);
		read_barrier(SECOND_BARRIER);
		load(tag, TAG);
		if
		:: tag == page || omitted == SECOND_CHECK ->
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
		watched[1] = bit_of(TAG);
		watched[2] = bit_of(TAG);
		watched[3] = bit_of(TAG) | bit_of(PARENT);
		run zeroer(0);
		run setter(1, 1);
		run setter(2, 2);
		run reader(3);
		run flusher()
	}
}
