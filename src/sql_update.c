/*-------------------------------------------------------------------------
 *
 * sql_update.c
 *	  What the extension's update scripts cannot do in SQL.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "commands/extension.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"

PG_FUNCTION_INFO_V1(snapcache_run_as);

/*
 * Run a command on a user's behalf.  What it makes or grants is that user's and not
 * the extension's, and any code of theirs that it calls has only their rights.
 */
Datum
snapcache_run_as(PG_FUNCTION_ARGS)
{
	char	   *command = text_to_cstring(PG_GETARG_TEXT_PP(1));
	Oid			caller;
	int			context;
	int			level;

	if (!superuser() || !creating_extension)
		ereport(ERROR,
				(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				 errmsg("snapcache_run_as() can be called only by an update script")));

	/* After an error, the abort undoes these two. */
	GetUserIdAndSecContext(&caller, &context);
	SetUserIdAndSecContext(PG_GETARG_OID(0), context | SECURITY_RESTRICTED_OPERATION);
	level = NewGUCNestLevel();

	creating_extension = false;
	PG_TRY();
	{
		SPI_connect();
		if (SPI_execute(command, false, 0) != SPI_OK_UTILITY)
			elog(ERROR, "could not run \"%s\"", command);
		SPI_finish();
	}
	PG_FINALLY();
	{
		creating_extension = true;
	}
	PG_END_TRY();

	AtEOXact_GUC(false, level);
	SetUserIdAndSecContext(caller, context);
	PG_RETURN_VOID();
}
