/*-------------------------------------------------------------------------
 *
 * sql_prune.c
 *	  The SQL functions for pruning.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "advice/dead_reads.h"
#include "advice/holder_advice.h"
#include "compat.h"
#include "prune/eligible.h"
#include "prune/list.h"
#include "prune/self_check.h"
#include "prune/status.h"
#include "prune_mode.h"
#include "quote.h"
#include "settings.h"
#include "sql_api.h"

PG_FUNCTION_INFO_V1(snapcache_prune_add);
PG_FUNCTION_INFO_V1(snapcache_prune_remove);
PG_FUNCTION_INFO_V1(snapcache_prune_add_schema);
PG_FUNCTION_INFO_V1(snapcache_prune_remove_schema);
PG_FUNCTION_INFO_V1(snapcache_prune_list_changed);
PG_FUNCTION_INFO_V1(snapcache_prune_list_insert);
PG_FUNCTION_INFO_V1(snapcache_pruning);
PG_FUNCTION_INFO_V1(snapcache_prune_checks);

/* Reading this keeps JIT from inlining a function; see sql_api.c. */
static bool preloaded = false;

static void
check_owner(Oid relid)
{
	char	   *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_TABLE),
				 errmsg("relation with OID %u does not exist", relid)));
	if (!sc_owns_table(relid))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relid)), name);
}

/* Only its owner gets the lock, and it may be another's or gone by then. */
static void
lock_own_table(Oid relid)
{
	check_owner(relid);
	LockRelationOid(relid, AccessShareLock);
	check_owner(relid);
}

static void
begin_request(const char *function)
{
	if (!preloaded)
		sc_require_preload();
	preloaded = true;
	PreventCommandDuringRecovery(function);
	PreventCommandIfReadOnly(function);
}

/*
 * List a table.  Returns false if it was listed already.
 */
Datum
snapcache_prune_add(PG_FUNCTION_ARGS)
{
	Oid			relid = PG_GETARG_OID(0);
	const char *reason;

	begin_request("snapcache_prune_add()");
	lock_own_table(relid);
	reason = sc_why_not_prunable(relid, true);
	if (reason != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot prune %s, because %s", sc_quote_name(get_rel_name(relid)), reason),
				 errhint("Nothing has changed. Only ending the old transaction lets this table be cleaned.")));

	if (list_length(sc_table_and_partitions(relid)) > snapcache_prune_max_tables)
		ereport(WARNING,
				(errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				 errmsg("not all partitions of %s can be pruned at the same time", sc_quote_name(get_rel_name(relid))),
				 errdetail("There is room for %d tables and partitions that change beside an old transaction.",
						   snapcache_prune_max_tables),
				 errhint("Increase \"snapcache.prune_max_tables\".")));

	PG_RETURN_BOOL(sc_change_listing(RelationRelationId, relid, true));
}

/*
 * Take a table off the list, and exclude it if need be.  Returns false if there was nothing to do.
 */
Datum
snapcache_prune_remove(PG_FUNCTION_ARGS)
{
	Oid			relid = PG_GETARG_OID(0);

	begin_request("snapcache_prune_remove()");
	lock_own_table(relid);
	PG_RETURN_BOOL(sc_change_listing(RelationRelationId, relid, false));
}

static void
check_schema_owner(Oid schema)
{
	char	   *name = get_namespace_name(schema);

	if (name == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_SCHEMA),
				 errmsg("schema with OID %u does not exist", schema)));
	if (!sc_owns_schema(schema))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_SCHEMA, name);
}

static bool
change_schema(const char *function, Oid schema, bool listed)
{
	begin_request(function);
	check_schema_owner(schema);
	LockDatabaseObject(NamespaceRelationId, schema, 0, AccessShareLock);
	check_schema_owner(schema);
	return sc_change_listing(NamespaceRelationId, schema, listed);
}

/*
 * The same for a schema, with the tables that it has or will have
 */
Datum
snapcache_prune_add_schema(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(change_schema("snapcache_prune_add_schema()", PG_GETARG_OID(0), true));
}

Datum
snapcache_prune_remove_schema(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(change_schema("snapcache_prune_remove_schema()", PG_GETARG_OID(0), false));
}

/*
 * The trigger of the table that version 1.2 has for a list
 */
Datum
snapcache_prune_list_changed(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "snapcache_prune_list_changed() must be called as a trigger");
	CacheInvalidateRelcacheAll();
	PG_RETURN_POINTER(NULL);
}

/*
 * The trigger that takes in that table's rows, from a dump or an update.  It works
 * without the preload, and for a table that DDL has made unfit.
 */
Datum
snapcache_prune_list_insert(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = (TriggerData *) fcinfo->context;
	bool		isnull;
	Oid			relid;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_INSTEAD(trigger->tg_event) ||
		!TRIGGER_FIRED_BY_INSERT(trigger->tg_event) ||
		SPI_gettypeid(RelationGetDescr(trigger->tg_relation), 1) != REGCLASSOID)
		elog(ERROR, "snapcache_prune_list_insert() must be called as the trigger of snapcache_prune_list");

	relid = DatumGetObjectId(SPI_getbinval(trigger->tg_trigtuple, RelationGetDescr(trigger->tg_relation), 1, &isnull));
	lock_own_table(isnull ? InvalidOid : relid);
	sc_require_table(relid);
	(void) sc_change_listing(RelationRelationId, relid, true);
	PG_RETURN_POINTER(trigger->tg_trigtuple);
}

/* Show nobody more of a holder than snapcache_holders does.  Returns its pid, or 0. */
static int
censor(PruneStatus *status)
{
	if (status->holder == NULL)
		return 0;
	if (sc_may_see_holder(status->holder) && sc_may_see_verdict(status->holder))
		return status->holder->pid;

	status->reason = "something old is not passed; a member of pg_read_all_stats can see what, and why";
	return 0;
}

static List *
slowed_tables(void)
{
	List	   *relids = NIL;
	ListCell   *cell;

	foreach(cell, sc_find_slowed_tables())
	{
		const SlowedTable *table = lfirst(cell);

		if (table->database == MyDatabaseId)
			relids = lappend_oid(relids, table->relid);
	}
	return relids;
}

/*
 * A row for each listed table and, if all may be pruned, for each that is or should be
 */
Datum
snapcache_pruning(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Outlook		outlook;
	bool		with_unlisted;
	List	   *slowed;
	ListCell   *cell;

	sc_require_preload();
	InitMaterializedSRF(fcinfo, 0);
	outlook = sc_read_outlook();
	with_unlisted = sc_prune_mode() == PRUNE_ALL && sc_may_see_table_statistics();
	slowed = with_unlisted ? slowed_tables() : NIL;

	foreach(cell, sc_tables_with_status(slowed, with_unlisted))
	{
		PruneStatus status = sc_prune_status(&outlook, lfirst_oid(cell), slowed);
		int			pid = censor(&status);
		Datum		values[] = {
			ObjectIdGetDatum(lfirst_oid(cell)),
			Int64GetDatum(status.removed),
			TimestampTzGetDatum(status.last_pruned),
			Int32GetDatum(pid),
			status.reason != NULL ? CStringGetTextDatum(status.reason) : 0,
		};
		bool		nulls[] = {false, false, status.last_pruned == 0, pid == 0, status.reason == NULL};

		CHECK_FOR_INTERRUPTS();
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

/*
 * What pruning's check of itself has found
 */
Datum
snapcache_prune_checks(PG_FUNCTION_ARGS)
{
	Datum		values[2];
	bool		nulls[lengthof(values)] = {0};
	TupleDesc	row;

	if (!preloaded)
		sc_require_preload();
	preloaded = true;
	if (get_call_result_type(fcinfo, NULL, &row) != TYPEFUNC_COMPOSITE || row->natts != lengthof(values))
		elog(ERROR, "return type must be a row type of 2 columns");

	values[0] = Int64GetDatum(sc_count_checks());
	values[1] = Int64GetDatum(pg_atomic_read_u32(&sc_backend_events->mismatches));
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(row, values, nulls)));
}
