/*-------------------------------------------------------------------------
 *
 * prune_misuse.c
 *	  Doing what pruning cannot see, and lying to it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "catalog/namespace.h"
#include "catalog/pg_control.h"
#include "fmgr.h"
#include "storage/procarray.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "hold/backend_slot.h"
#include "prune/removal_note.h"

PG_FUNCTION_INFO_V1(test_count_later);
PG_FUNCTION_INFO_V1(test_count_later_out);
PG_FUNCTION_INFO_V1(test_misstate_snapshots);
PG_FUNCTION_INFO_V1(test_log_note);

static void
wait_at_gate(int64 key)
{
	DirectFunctionCall1(pg_advisory_xact_lock_shared_int8, Int64GetDatum(key));
}

/* Count the rows of table "hot" after gate 2, with a snapshot from after gate 1. */
static int
count_later(void)
{
	Relation	table = table_open(RelnameGetRelid("hot"), AccessShareLock);
	TupleTableSlot *row = table_slot_create(table, NULL);
	Snapshot	snapshot;
	TableScanDesc scan;
	int			count = 0;

	wait_at_gate(1);
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	wait_at_gate(2);

	scan = table_beginscan(table, snapshot, 0, NULL);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
		count++;
	table_endscan(scan);

	UnregisterSnapshot(snapshot);
	ExecDropSingleTupleTableSlot(row);
	table_close(table, AccessShareLock);
	return count;
}

Datum
test_count_later(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(count_later());
}

/* The same, as a type's output function */
Datum
test_count_later_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(psprintf("%d", count_later()));
}

/* Make an idle process's slot say that its snapshots see no version that is updated. */
Datum
test_misstate_snapshots(PG_FUNCTION_ARGS)
{
	bool		found;
	PaddedSlot *slots = ShmemInitStruct("snapcache backends", (snapcache_max_procs() + 1) * sizeof(PaddedSlot), &found);
	SlotState  *state = &slots[BackendPidGetProc(PG_GETARG_INT32(0)) - ProcGlobal->allProcs].slot.state;

	for (int i = 0; i < state->nranges; i++)
		state->ranges[i].xmin += 1000000;
	PG_RETURN_VOID();
}

/*
 * Log a note for a block of a table, which says that nobody can see what the next record
 * removes up to an updater.  Without one it is a revocation.
 */
Datum
test_log_note(PG_FUNCTION_ARGS)
{
	Relation	table = table_open(PG_GETARG_OID(0), AccessShareLock);
	TransactionId future = ReadNextTransactionId() + 1000;
	RemovalNote note = {
		NOTE_MAGIC, sc_tablespace_of(sc_locator_of(table)), MyDatabaseId, sc_filenode_of(sc_locator_of(table)),
		PG_GETARG_INT32(1), RelationGetRelid(table), future, future,
		{{GetXLogInsertRecPtr(), future, PG_GETARG_TRANSACTIONID(2)}}
	};

	XLogBeginInsert();
	XLogRegisterData((char *) &note, (int) (offsetof(RemovalNote, groups) + (PG_ARGISNULL(2) ? 0 : sizeof(VersionGroup))));
	(void) XLogInsert(RM_XLOG_ID, XLOG_NOOP);
	table_close(table, AccessShareLock);
	PG_RETURN_VOID();
}
