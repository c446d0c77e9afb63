/*-------------------------------------------------------------------------
 *
 * functions.c
 *	  What the functions that a statement calls can do.
 *
 * A function's volatility binds only SQL and the procedural languages.  C code can take
 * a snapshot of its own, whatever it is declared to be.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "hold/functions.h"
#include "hold/snapshots.h"

static void
prepare_builtin(Oid function)
{
	if (function == F_CURRTID2)
		sc_hold_transaction(HOLD_ANY_TID);

	if (sc_runs_queries(function))
		sc_note_calls(CALLS_STABLE);

	/* The snapshot outlives its statement. */
	if (function == F_PG_EXPORT_SNAPSHOT && !IsolationUsesXactSnapshot())
		sc_hold_transaction(HOLD_EXPORTED);
}

static Oid
builtin_behind(HeapTuple tuple)
{
	bool		isnull;

	return fmgr_internal_function(TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &isnull)));
}

static bool
returns_tids(HeapTuple tuple)
{
	Form_pg_proc proc = (Form_pg_proc) GETSTRUCT(tuple);
	Oid		   *types;
	char	  **names;
	char	   *modes;

	for (int i = proc->prorettype == RECORDOID ? get_func_arg_info(tuple, &types, &names, &modes) : 0; i > 0; i--)
	{
		if (types[i - 1] == TIDOID || types[i - 1] == TIDARRAYOID)
			return true;
	}
	return proc->prorettype == TIDOID || proc->prorettype == TIDARRAYOID;
}

/* For a function in SQL or a PL */
static int
calls_of(Form_pg_proc proc)
{
	if (proc->provolatile == PROVOLATILE_VOLATILE)
		return CALLS_VOLATILE;
	return proc->prorettype == REFCURSOROID ? CALLS_STABLE | CALLS_CURSOR : CALLS_STABLE;
}

static int
unseen_calls_of(Form_pg_proc proc)
{
	return proc->provolatile == PROVOLATILE_VOLATILE ? CALLS_UNSEEN : 0;
}

/*
 * Called when an expression is made ready to call a function.  Returns that, or the
 * built-in one for which it is another name.
 */
Oid
sc_prepare_function(Oid function)
{
	HeapTuple	tuple = function >= FirstNormalObjectId ? SearchSysCache1(PROCOID, ObjectIdGetDatum(function)) : NULL;
	Form_pg_proc proc;

	if (!HeapTupleIsValid(tuple))
	{
		prepare_builtin(function);
		return function;
	}

	proc = (Form_pg_proc) GETSTRUCT(tuple);
	if (proc->prolang == INTERNALlanguageId)
	{
		function = builtin_behind(tuple);
		prepare_builtin(function);
	}
	else if (proc->prolang != ClanguageId)
		sc_note_calls(calls_of(proc) | (proc->prolang == SQLlanguageId ? unseen_calls_of(proc) : 0));
	else if (returns_tids(tuple))
		sc_hold_transaction(HOLD_ANY_TID);
	else if (proc->provolatile == PROVOLATILE_VOLATILE)
		sc_hold_transaction(HOLD_VOLATILE_C_FUNCTION);
	else
		sc_note_calls(CALLS_C);
	ReleaseSysCache(tuple);

	return function;
}

/*
 * Called when core looks up a function that is not built in.  That also shows those
 * which no expression names: for output, sorting and hashing, or of a trigger.
 *
 * Returns true if each of its calls must be told to sc_enter_function(): for an output
 * function of COPY TO and, with "may_watch", for a volatile one in a PL.  The planner
 * would not inline one in SQL for which we said so.
 */
bool
sc_look_up_function(Oid function, bool may_watch)
{
	HeapTuple	tuple = function >= FirstNormalObjectId ? SearchSysCache1(PROCOID, ObjectIdGetDatum(function)) : NULL;
	Form_pg_proc proc;
	bool		watch = false;

	if (!HeapTupleIsValid(tuple))
		return false;

	proc = (Form_pg_proc) GETSTRUCT(tuple);
	if (proc->prolang == ClanguageId)
	{
		watch = sc_is_copying() && proc->pronargs == 1 &&
			(proc->prorettype == CSTRINGOID || proc->prorettype == BYTEAOID);
		if (!watch)
			sc_note_calls(CALLS_C);
	}
	else if (proc->prolang != SQLlanguageId && proc->prolang != INTERNALlanguageId)
	{
		watch = may_watch && proc->provolatile == PROVOLATILE_VOLATILE;
		sc_note_calls(calls_of(proc) | (watch ? 0 : unseen_calls_of(proc)));
	}
	ReleaseSysCache(tuple);

	return watch;
}
