/*-------------------------------------------------------------------------
 *
 * parent_list_shared.c
 *	  The copy of the parent list that backends pass on to each other.
 *
 * list_lock protects the list, and is held only to copy it.  turn_lock keeps
 * backends from making the same long read of pg_subtrans at once; nobody waits
 * for it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/ipc.h"
#include "storage/shmem.h"

#include "overflow/parent_list_shared.h"
#include "state.h"

#define LIST_TRANCHE "SnapcacheParents"
#define TURN_TRANCHE "SnapcacheParentsTurn"

typedef struct ParentsShmem
{
	ParentList	list;
	pg_atomic_uint64 version;	/* counts the changes of the list */
} ParentsShmem;

static ParentsShmem *shared = NULL;
static LWLock *list_lock = NULL;
static LWLock *turn_lock = NULL;

/* The version that this backend's list derives from */
static uint64 my_version = 0;

void
sc_parents_shmem_request(void)
{
	if (snapcache_core != NULL)
		return;

	RequestAddinShmemSpace(sizeof(ParentsShmem));
	sc_request_named_lock(LIST_TRANCHE);
	sc_request_named_lock(TURN_TRANCHE);
}

void
sc_parents_shmem_init(void)
{
	bool		found;

	if (snapcache_core != NULL)
		return;

	shared = ShmemInitStruct("snapcache parents", sizeof(ParentsShmem), &found);
	list_lock = sc_named_lock(LIST_TRANCHE);
	turn_lock = sc_named_lock(TURN_TRANCHE);
	if (!found)
	{
		memset(&shared->list, 0, offsetof(ParentList, entries));
		pg_atomic_init_u64(&shared->version, 0);
	}
}

static void
copy_list(ParentList *to, const ParentList *from)
{
	memcpy(to, from, offsetof(ParentList, entries) + from->count * sizeof(ParentEntry));
}

/*
 * Replace this backend's list if another has been shared since.  Missing a
 * change only repeats some reads.
 */
void
sc_parents_fetch(ParentList *list)
{
	if (pg_atomic_read_u64(&shared->version) == my_version)
		return;

	LWLockAcquire(list_lock, LW_SHARED);
	copy_list(list, &shared->list);
	my_version = pg_atomic_read_u64(&shared->version);
	LWLockRelease(list_lock);
}

/* Share this backend's list, unless a better one is there. */
void
sc_parents_share(const ParentList *list)
{
	LWLockAcquire(list_lock, LW_EXCLUSIVE);
	if (list->in_recovery == shared->list.in_recovery ?
		list->upto >= shared->list.upto :
		!list->in_recovery || shared->list.upto == 0)
	{
		copy_list(&shared->list, list);
		my_version = pg_atomic_add_fetch_u64(&shared->version, 1);
	}
	LWLockRelease(list_lock);
}

bool
sc_parents_take_turn(void)
{
	return LWLockConditionalAcquire(turn_lock, LW_EXCLUSIVE);
}

void
sc_parents_end_turn(void)
{
	LWLockRelease(turn_lock);
}
