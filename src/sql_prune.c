/*-------------------------------------------------------------------------
 *
 * sql_prune.c
 *	  The SQL functions for pruning.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "commands/trigger.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "prune/eligible.h"
#include "prune/launch.h"
#include "prune/list.h"
#include "prune/status.h"
#include "quote.h"
#include "sql_api.h"

PG_FUNCTION_INFO_V1(snapcache_prune_add);
PG_FUNCTION_INFO_V1(snapcache_prune_remove);
PG_FUNCTION_INFO_V1(snapcache_prune_list_changed);
PG_FUNCTION_INFO_V1(snapcache_pruning);

/* Returns the table's name. */
static char *
check_request(const char *function, Oid relid)
{
	char	   *name = get_rel_name(relid);

	sc_require_preload();
	PreventCommandDuringRecovery(function);
	PreventCommandIfReadOnly(function);

	if (name == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_TABLE),
				 errmsg("relation with OID %u does not exist", relid)));
	if (!sc_owns_table(relid))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relid)), name);
	return name;
}

/*
 * List a table.  Returns false if it was listed already.
 */
Datum
snapcache_prune_add(PG_FUNCTION_ARGS)
{
	Oid			relid = PG_GETARG_OID(0);
	char	   *name = check_request("snapcache_prune_add()", relid);
	char	   *reason = sc_why_not_prunable(relid, true);

	if (reason != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot prune %s, because %s", sc_quote_name(name), reason),
				 errhint("Nothing has changed. Only ending the old transaction lets this table be cleaned.")));

	sc_reload_at_commit();
	PG_RETURN_BOOL(sc_list_add(relid));
}

/*
 * Take a table off the list.  Returns false if it was not on it.
 */
Datum
snapcache_prune_remove(PG_FUNCTION_ARGS)
{
	Oid			relid = PG_GETARG_OID(0);

	(void) check_request("snapcache_prune_remove()", relid);
	if (!sc_list_remove(relid))
		PG_RETURN_BOOL(false);

	sc_reload_at_commit();
	PG_RETURN_BOOL(true);
}

/*
 * The list's trigger, for a restore.  That must work without the preload.
 */
Datum
snapcache_prune_list_changed(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "snapcache_prune_list_changed() must be called as a trigger");
	if (sc_is_preloaded())
		sc_reload_at_commit();
	PG_RETURN_POINTER(NULL);
}

/*
 * A row for each listed table
 */
Datum
snapcache_pruning(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell   *cell;

	sc_require_preload();
	InitMaterializedSRF(fcinfo, 0);

	foreach(cell, sc_listed_tables())
	{
		PruneStatus status = sc_prune_status(lfirst_oid(cell));
		Datum		values[] = {
			ObjectIdGetDatum(lfirst_oid(cell)),
			Int64GetDatum(status.removed),
			TimestampTzGetDatum(status.last_pruned),
			Int32GetDatum(status.holder_pid),
			status.reason != NULL ? CStringGetTextDatum(status.reason) : 0,
		};
		bool		nulls[] = {false, false, status.last_pruned == 0, status.holder_pid == 0, status.reason == NULL};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
