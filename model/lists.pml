/*
 * The lists of the incremental strategy: xid_list.[ch] and apply.c, with one of
 * their readers.  Define MIRROR for reader_mirror.c, or PROGRESS for
 * in_progress.c and xid_hidden.c.
 *
 * The writer goes through a fixed series of events, and the reader runs at any
 * time.  There is one list, since subxids are listed as top-level xids are.
 *
 * - A mirror that is accepted shows exactly the list at its version.
 * - An answer to "is this xid in progress" was true at some moment of the call.
 * - After the answer "ended", a later snapshot agrees.
 */

/* Guards; "./check" leaves out each in turn */
#define UPDATE_BARRIER		1	/* sc_shared_begin_update() */
#define PUBLISH_BARRIER		2	/* sc_shared_publish() */
#define COPY_BARRIER		3	/* sc_shared_read() */
#define SECOND_BARRIER		4	/* try_lock_free(), sc_progress_of() */
#define SECOND_CHECK		5	/* the same, of the version */
#define REARRANGE_BARRIER	6	/* begin_rearranging() */
#define INTACT_BARRIER		7	/* sc_list_is_intact() */
#define INTACT_CHECK		8	/* the last one, for the version that was read */
#define STAMP				9	/* sc_list_lacks() counts any removal */
#define UNCHANGED_CHECK		10	/* sc_mirror_update(), for the mirror's version */
#define JOURNAL_CHECK		11	/* update(), for the mirror's version */
#define HIDING_UPDATE		12	/* sc_hidden_add() does not begin the update */
#define UNHIDING_UPDATE		13	/* nor does sc_hidden_remove() */

#define MAX_REMOVED 2

/* What is accessed without a lock */
#define VERSION		0
#define POSITION	1
#define REARRANGED	2
#define ITEM(i)		(3 + (i))
#ifdef MIRROR
#define JOURNAL(i)	(6 + (i))
#define NLOCATIONS	8
#else
#define XMAX		6
#define NHIDDEN		7
#define HIDDEN(i)	(8 + (i))
#define NLOCATIONS	10
#endif
#define NLOADED		NLOCATIONS
#define NCPUS		2
#define HISTORY		6

#define EVERYTHING	(bit_of(NLOCATIONS) - 1)

#include "memory.pml"

#define UPDATING	99

#define position(nitems, nremoved, first) ((nitems) | (nremoved) << 2 | (first) << 4)
#define nitems_of(pos)	((pos) & 3)
#define nremoved_of(pos) ((pos) >> 2 & 3)
#define first_of(pos)	((pos) >> 4)

/* An item is an xid, and above it the stamp plus one if it has been removed. */
#define xid_of(item)	((item) & 15)
#define is_removed(item) ((item) > 15)
#define lacks(pos, item) \
	(is_removed(item) && ((item) >> 4 <= nremoved_of(pos) || omitted == STAMP))

byte		count = 1;			/* xactCompletionCount */

/* For the assertions alone.  A set of xids is a bit mask. */
short		true_list[5];		/* by count */
short		true_ended[5];
byte		acknowledged = 1;	/* count of the last event that returned */

/* The writer reads only what was written under the lock that it holds. */
#define current(pos) (slot(pos) != NOTHING -> slot(pos) : memory[pos])

inline begin_event()
{
	count++;
	true_list[count] = true_list[count - 1];
	true_ended[count] = true_ended[count - 1]
}

inline begin_update()
{
	store(VERSION, UPDATING);
	write_barrier(UPDATE_BARRIER)
}

inline end_event(xmax)
{
	begin_update();
	store(POSITION, position(nitems, nremoved, first));
#ifdef PROGRESS
	store(XMAX, xmax);
#endif
	write_barrier(PUBLISH_BARRIER);
	store(VERSION, count);
	d_step { lwlock_release(); acknowledged = count }
}

inline append(xid)
{
	store(ITEM(nitems), xid);
	nitems++;
	true_list[count] = true_list[count] | bit_of(xid)
}

inline compact()
{
	store(REARRANGED, count);
	write_barrier(REARRANGE_BARRIER);
	kept = 0;
	for (i : first .. nitems - 1) {
		item = current(ITEM(i));
		store(ITEM(kept), item);
		kept = kept + !is_removed(item)
	}
	nitems = kept; nremoved = 0; first = 0
}

/* sc_list_remove() */
inline remove_item(index)
{
	item = current(ITEM(index));
	true_list[count] = true_list[count] & ~bit_of(item);
	true_ended[count] = true_ended[count] | bit_of(item);
#ifdef MIRROR
	store(JOURNAL(nremoved), item);
#endif
	nremoved++;
	store(ITEM(index), item | nremoved << 4);
	do
	:: first < nitems && is_removed(current(ITEM(first))) -> first++
	:: else -> break
	od;
	if
	:: nremoved == MAX_REMOVED -> compact()
	:: else
	fi
}

#ifdef MIRROR
#define hide(xid)		skip
#define unhide(index)	skip
#else
/* sc_hidden_add() */
inline hide(xid)
{
	if
	:: omitted != HIDING_UPDATE -> begin_update()
	:: else
	fi;
	i = current(NHIDDEN);
	store(HIDDEN(i), xid);
	store(NHIDDEN, i + 1)
}

/* sc_hidden_remove(), of one xid out of two */
inline unhide(index)
{
	true_ended[count] = true_ended[count] | bit_of(current(HIDDEN(index)));
	if
	:: omitted != UNHIDING_UPDATE -> begin_update()
	:: else
	fi;
	item = current(HIDDEN(1 - index));
	store(HIDDEN(0), item);
	store(NHIDDEN, 1)
}
#endif

/*
 * sc_event_apply().  At first 1 and 2 are listed, and 3 and 4 are hidden.  The
 * second event rearranges the list and goes on to append, which leaves it at
 * the position that it had at first.  The third refills the journal.
 *
 * An atomic sequence loses nothing here: it breaks where a barrier waits, and
 * its stores reach memory in any order.
 */
proctype writer(byte cpu)
{
	byte		nitems = 2, nremoved, first, i, kept, item;

	atomic { begin_event(); remove_item(1); append(5); unhide(1); end_event(6) }
	atomic { begin_event(); remove_item(0); append(6); hide(7); end_event(8) }
	atomic { begin_event(); remove_item(0); append(8); unhide(0); end_event(9) }
}

/* sc_list_is_intact() */
inline is_intact(since, guard)
{
	read_barrier(INTACT_BARRIER);
	atomic {
		load(item, REARRANGED);
		ok = item <= since || omitted == guard;
		item = 0
	}
}

/* sc_shared_await_version() and sc_shared_read() */
inline read_entry()
{
	atomic {
		load(version, VERSION);
		if
		:: version == UPDATING -> goto done
		:: else -> read_barrier(COPY_BARRIER)
		fi
	}
	load(pos, POSITION)
}

/* Only the read half of try_lock_free()'s barrier matters here. */
inline check_version()
{
	read_barrier(SECOND_BARRIER);
	atomic {
		load(item, VERSION);
		if
		:: item != version && omitted != SECOND_CHECK -> goto done
		:: else -> item = 0
		fi
	}
}

#ifdef MIRROR
/* try_lock_free() and sc_mirror_update() */
proctype reader(byte cpu)
{
	byte		version, pos, my_version, my_pos, i, item, xid, updates;
	short		mirror;
	bool		ok;

	do
	:: updates == 2 -> break
	:: updates < 2 ->
		read_entry();
		check_version();

		if
		:: my_version != 0 &&
			nitems_of(pos) == nitems_of(my_pos) && nremoved_of(pos) == nremoved_of(my_pos) ->
			is_intact(my_version, UNCHANGED_CHECK);
			if
			:: ok -> assert(mirror == true_list[version]); goto done
			:: else
			fi
		:: else
		fi;

		/* The choice by cost may go either way. */
		if
		:: my_version != 0 -> is_intact(my_version, JOURNAL_CHECK)
		:: ok = false
		fi;
		atomic {
			if
			:: ok ->
				for (i : nremoved_of(my_pos) .. nremoved_of(pos) - 1) {
					load(xid, JOURNAL(i));
					mirror = mirror & ~bit_of(xid)
				}
				i = (nitems_of(my_pos) > first_of(pos) -> nitems_of(my_pos) : first_of(pos))
			:: else -> mirror = 0; i = first_of(pos)
			fi;

			/* Bit 0 stands for an xid that is repeated or out of order. */
			do
			:: i < nitems_of(pos) ->
				load(xid, ITEM(i));
				load(item, ITEM(i));
				if
				:: lacks(pos, item)
				:: else -> mirror = mirror | bit_of(xid_of(xid)) | (mirror >= bit_of(xid_of(xid)))
				fi;
				i++
			:: else -> break
			od;
			i = 0; xid = 0; item = 0; ok = false; my_version = 0; my_pos = 0
		}
		is_intact(version, INTACT_CHECK);
		atomic {
			if
			:: ok -> assert(mirror == true_list[version]); my_version = version; my_pos = pos
			:: else -> mirror = 0
			fi
		}
done:
		atomic { updates++; version = 0; pos = 0; item = 0; ok = false }
	od
}
#else
/* sc_progress_of().  A second attempt would be as a later call. */
proctype reader(byte cpu)
{
	byte		xid, began, version, pos, xmax, i, item;
	bool		running, ok;

	/* This takes no barrier: a stale version fails the second check. */
	began = acknowledged;
	read_entry();
	atomic {
		select(xid : 1 .. 8);
		load(xmax, XMAX);
		load(i, NHIDDEN);
		do
		:: i > 0 -> i--; load(item, HIDDEN(i)); running = running || item == xid
		:: else -> break
		od;
		running = running || xid >= xmax;
		xmax = 0; item = 0
	}
	check_version();

	if
	:: running
	:: else ->
		/* sc_list_find() ends at the first item that is not before xid. */
		atomic {
			for (i : first_of(pos) .. nitems_of(pos) - 1) {
				load(item, ITEM(i));
				if
				:: xid_of(item) < xid
				:: xid_of(item) > xid -> break
				:: else -> load(item, ITEM(i)); running = !lacks(pos, item); break
				fi
			}
			i = 0; item = 0; pos = 0
		}
		is_intact(version, INTACT_CHECK);
		if
		:: ok
		:: else -> goto done
		fi
	fi;

	atomic {
		if
		:: running -> assert(!(true_ended[began] & bit_of(xid)))
		:: else ->
			assert(true_ended[count] & bit_of(xid));

			/* The next snapshot has this version, or waits for a later one. */
			load(version, VERSION);
			assert(version == UPDATING || true_ended[version] & bit_of(xid))
		fi
	}
done:
	atomic {
		xid = 0; began = 0; version = 0; pos = 0; item = 0; running = false; ok = false;
		d_step { watch(0) }
	}
}
#endif

init
{
	atomic {
		read_omitted();
		memory[VERSION] = 1;
		memory[POSITION] = position(2, 0, 0);
		memory[ITEM(0)] = 1;
		memory[ITEM(1)] = 2;
		true_list[1] = bit_of(1) | bit_of(2);
#ifdef PROGRESS
		memory[XMAX] = 5;
		memory[NHIDDEN] = 2;
		memory[HIDDEN(0)] = 3;
		memory[HIDDEN(1)] = 4;
#endif
		watched[0] = EVERYTHING;
		run reader(0);
		run writer(1);
		run flusher()
	}
}
