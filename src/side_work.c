/*-------------------------------------------------------------------------
 *
 * side_work.c
 *	  Work that is done beside a user's statement, and must never fail it.
 *
 * We ask pg_subtrans and pg_xact about xids that a stock server would leave
 * alone, and any such read can fail.  A subtransaction would contain the error,
 * but none can be started while a snapshot is being taken, and other extensions
 * would be told of it.  Nor is one needed.  All that a failed read of an SLRU
 * leaves behind is LWLocks, and since we begin with none, they are all ours.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/lwlock.h"
#include "utils/wait_event.h"

#include "side_work.h"

/* True in the callbacks for a commit, an abort and a prepare */
static inline bool
transaction_is_ending(void)
{
	return InterruptHoldoffCount > 0 && !IsTransactionState();
}

/*
 * Call work(arg), and return whether it ran to its end.
 *
 * It may allocate memory and take LWLocks, and must acquire nothing else: no
 * buffer pin, and no heavyweight lock.  It cannot be interrupted, since we
 * must not swallow a request to cancel the query, so it had better be short.
 *
 * It is not begun unless sc_side_work_is_possible(), or core is ending a
 * transaction.  Core holds off interrupts then, so we can't tell that the caller
 * holds no LWLock.  It must hold none.
 *
 * After a commit, even ereport(LOG) has to go through here: it allocates memory,
 * calls other libraries' emit_log_hook, and ends in CHECK_FOR_INTERRUPTS().  The
 * client would be told that a commit has failed, and in a transaction callback
 * the server would PANIC.
 */
bool
sc_side_work(void (*work) (void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorContextCallback *callbacks = error_context_stack;
	uint32		holdoff = InterruptHoldoffCount;
	uint32		cancel_holdoff = QueryCancelHoldoffCount;
	volatile bool done = false;

	if (!sc_side_work_is_possible() && !transaction_is_ending())
		return false;

	/* The caller's error callbacks may do anything, and are not concerned. */
	error_context_stack = NULL;
	HOLD_INTERRUPTS();

	PG_TRY();
	{
		work(arg);
		done = true;
	}
	PG_CATCH();
	{
		/* Raising the error has zeroed both counts. */
		InterruptHoldoffCount = holdoff + 1;
		QueryCancelHoldoffCount = cancel_holdoff;

		LWLockReleaseAll();
		pgstat_report_wait_end();
		MemoryContextSwitchTo(context);
		FlushErrorState();
	}
	PG_END_TRY();

	RESUME_INTERRUPTS();
	error_context_stack = callbacks;

	return done;
}
