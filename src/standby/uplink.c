/*-------------------------------------------------------------------------
 *
 * uplink.c
 *	  What the processes of a standby know of its primary.
 *
 * A backend that must know that the primary has heard of it takes a ticket.  The next report
 * carries that, and the primary hands it back.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlogrecovery.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "elapsed.h"
#include "hold/standbys.h"
#include "prune/databases.h"
#include "standby/uplink.h"

/* All that a longer wait could save the query from is a conflict. */
#define LONGEST_WAIT_MS 1000

typedef struct Uplink
{
	slock_t		mutex;
	Latch	   *reporter;		/* NULL unless it is connected */
	bool		is_behind;		/* is replay? */
	uint32		tickets;
	Answer		answer;
} Uplink;

static Uplink *uplink = NULL;

void
sc_uplink_shmem_request(void)
{
	RequestAddinShmemSpace(sizeof(Uplink));
}

void
sc_uplink_shmem_init(void)
{
	bool		found;

	uplink = ShmemInitStruct("snapcache uplink", sizeof(Uplink), &found);
	if (found)
		return;
	memset(uplink, 0, sizeof(Uplink));
	SpinLockInit(&uplink->mutex);
}

/* NULL means that the connection has ended. */
void
sc_publish_answer(const Answer *answer, bool is_behind)
{
	SpinLockAcquire(&uplink->mutex);
	uplink->reporter = answer != NULL ? MyLatch : NULL;
	uplink->is_behind = is_behind;
	if (answer != NULL)
		uplink->answer = *answer;
	SpinLockRelease(&uplink->mutex);

	sc_inherit_inactive_slot_age(answer != NULL ? answer->slot_age : OWN_SLOT_AGE);
	if (answer != NULL && answer->is_in_use)
		sc_databases->is_in_use = true;
}

/* Returns false if no ticket is worth waiting for. */
bool
sc_read_answer(Answer *answer)
{
	bool		is_prompt;

	SpinLockAcquire(&uplink->mutex);
	*answer = uplink->answer;
	answer->is_pruning &= uplink->reporter != NULL;
	is_prompt = answer->is_pruning && !uplink->is_behind;
	SpinLockRelease(&uplink->mutex);

	return is_prompt;
}

uint32
sc_take_ticket(void)
{
	uint32		ticket;
	Latch	   *reporter;

	SpinLockAcquire(&uplink->mutex);
	ticket = ++uplink->tickets;
	reporter = uplink->reporter;
	SpinLockRelease(&uplink->mutex);

	if (reporter != NULL)
		SetLatch(reporter);
	return ticket;
}

/* Call this before the look. */
uint32
sc_last_ticket(void)
{
	uint32		ticket;

	SpinLockAcquire(&uplink->mutex);
	ticket = uplink->tickets;
	SpinLockRelease(&uplink->mutex);

	return ticket;
}

/* Wait until all is replayed that the primary has pruned without knowing our present state. */
void
sc_wait_until_heeded(void)
{
	TimestampTz start = GetCurrentTimestamp();
	uint32		ticket = sc_take_ticket();
	XLogRecPtr	target = PG_UINT64_MAX;
	Answer		answer;

	while (sc_read_answer(&answer) && !sc_has_passed(start, GetCurrentTimestamp(), LONGEST_WAIT_MS))
	{
		if ((int32) (answer.ticket - ticket) >= 0)
			target = Min(target, answer.heeded_from);
		if (GetXLogReplayRecPtr(NULL) >= target)
			return;

		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, 1, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}
