/*-------------------------------------------------------------------------
 *
 * log_hook.c
 *	  Trouble that comes just as a line is logged.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <signal.h>

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"

PG_FUNCTION_INFO_V1(test_disturb_log);

static char awaited[NAMEDATALEN];
static char trouble[NAMEDATALEN];

static void
disturb(ErrorData *edata)
{
	if (strstr(edata->message, awaited) == NULL)
		return;

	emit_log_hook = NULL;
	write_stderr("test_disturb_log: %s\n", trouble);
	if (strcmp(trouble, "cancel") == 0)
		kill(MyProcPid, SIGINT);
	else
		elog(ERROR, "the log hook has failed");
}

/*
 * When this backend next logs a message that contains the text, send it a
 * "cancel" request, or raise an "error" as another library's hook might.
 */
Datum
test_disturb_log(PG_FUNCTION_ARGS)
{
	text_to_cstring_buffer(PG_GETARG_TEXT_PP(0), awaited, sizeof(awaited));
	text_to_cstring_buffer(PG_GETARG_TEXT_PP(1), trouble, sizeof(trouble));
	emit_log_hook = disturb;

	PG_RETURN_VOID();
}
