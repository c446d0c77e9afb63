/*-------------------------------------------------------------------------
 *
 * worker.c
 *	  Writing from a background worker.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

PGDLLEXPORT void test_worker_main(Datum database);

PG_FUNCTION_INFO_V1(test_start_worker);

/*
 * Have a background worker run a query in this database.  The server must be
 * able to find this library by dynamic_library_path.
 */
Datum
test_start_worker(PG_FUNCTION_ARGS)
{
	BackgroundWorker worker = {
		.bgw_name = "test worker",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "snapcache_test",
		.bgw_function_name = "test_worker_main",
		.bgw_main_arg = ObjectIdGetDatum(MyDatabaseId),
	};

	text_to_cstring_buffer(PG_GETARG_TEXT_PP(0), worker.bgw_extra, BGW_EXTRALEN);

	PG_RETURN_BOOL(RegisterDynamicBackgroundWorker(&worker, NULL));
}

void
test_worker_main(Datum database)
{
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database), InvalidOid, 0);

	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	if (SPI_execute(MyBgworkerEntry->bgw_extra, false, 0) < 0)
		elog(ERROR, "could not run: %s", MyBgworkerEntry->bgw_extra);
	SPI_finish();
	PopActiveSnapshot();
	CommitTransactionCommand();
}
