/*-------------------------------------------------------------------------
 *
 * after_commit.c
 *	  Work that is done when a transaction has already ended.
 *
 * After a commit, abort or prepare nothing may raise an error.  The client would
 * be told that a commit has failed, and in a transaction callback the server
 * would PANIC.  Even ereport(LOG) can raise: it allocates memory, calls other
 * libraries' emit_log_hook, and ends in CHECK_FOR_INTERRUPTS().
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lwlock.h"

#include "after_commit.h"

/*
 * Call work(arg), and give it up if it fails.  Interrupts stay pending.
 *
 * Unlike sc_side_work(), this also runs where core holds off interrupts, as in a
 * transaction callback, and so can't tell that the caller holds no LWLock.  It
 * must hold none.  The work may acquire only memory and LWLocks.
 */
void
sc_after_commit(void (*work) (void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorContextCallback *callbacks = error_context_stack;
	uint32		holdoff = InterruptHoldoffCount;
	uint32		cancel_holdoff = QueryCancelHoldoffCount;

	/* The caller's error callbacks may want catalogs, which are out of reach. */
	error_context_stack = NULL;
	HOLD_INTERRUPTS();

	PG_TRY();
	{
		work(arg);
	}
	PG_CATCH();
	{
		/* Raising the error has zeroed both counts. */
		InterruptHoldoffCount = holdoff + 1;
		QueryCancelHoldoffCount = cancel_holdoff;

		LWLockReleaseAll();
		MemoryContextSwitchTo(context);
		FlushErrorState();
	}
	PG_END_TRY();

	RESUME_INTERRUPTS();
	error_context_stack = callbacks;
}
