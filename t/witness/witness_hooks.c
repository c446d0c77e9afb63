/*-------------------------------------------------------------------------
 *
 * witness_hooks.c
 *	  Executor hooks that look for signs of sampling.
 *
 * Each process logs, once each, the places where it has looked and what it has
 * seen there.  Its statements must not ask for instrumentation themselves.
 *
 * Between ExecutorFinish and the return from ExecutorEnd, core moves none of
 * the state that we compare.  What sampling might set to the value that it has
 * already is first given an older one, which is always safe.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/parallel.h"
#include "common/pg_prng.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "storage/proc.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#if PG_VERSION_NUM < 170000
#include "utils/old_snapshot.h"
#endif

#include "witness.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

PG_FUNCTION_INFO_V1(witness_prng);

#define MAX_BOUNDS 8

typedef struct Scene
{
	BufferUsage buffers;
	TimestampTz old_snapshot_time;
	Size		memory;
	int			nbounds;
	FullTransactionId *bounds[MAX_BOUNDS];	/* definitely_needed of each */
	FullTransactionId true_bounds[MAX_BOUNDS];
	TransactionId true_recent_xmin;
} Scene;

static ExecutorStart_hook_type next_start;
static ExecutorFinish_hook_type next_finish;
static ExecutorEnd_hook_type next_end;

static Scene scene;

static void
testify(const char *what, const char *place)
{
	static char said[32][128];
	static int	nsaid = 0;
	char		line[sizeof(said[0])];

	snprintf(line, sizeof(line), "%s in %s%s", what, place,
			 IsParallelWorker() ? " of a worker" : "");
	for (int i = 0; i < nsaid; i++)
	{
		if (strcmp(said[i], line) == 0)
			return;
	}
	if (nsaid < lengthof(said))
		strlcpy(said[nsaid++], line, sizeof(line));
	ereport(LOG_SERVER_ONLY, errmsg_internal("the witness %s", line),
			errhidestmt(true), errhidecontext(true));
}

/* From its set-up to its first call a node has core's wrapper, and then none. */
static bool
look_at_tree(PlanState *node, void *place)
{
	static ExecProcNodeMtd first_call = NULL;

	if (first_call == NULL)
	{
		PlanState	fresh = {0};

		ExecSetExecProcNode(&fresh, NULL);
		first_call = fresh.ExecProcNode;
	}

	if (node->instrument != NULL || node->worker_instrument != NULL)
		testify("saw an instrumented node", place);
	else if (node->ExecProcNodeReal != NULL && node->ExecProcNode != first_call &&
			 node->ExecProcNode != node->ExecProcNodeReal)
		testify("saw a wrapped node", place);

	return planstate_tree_walker(node, look_at_tree, place);
}

void
witness_look_at_node(PlanState *node, const char *place)
{
	testify("looked", place);
	if (node->state->es_instrument != 0)
		testify("saw es_instrument", place);
	look_at_tree(node, unconstify(char *, place));
}

static void
look_at_query(QueryDesc *query, const char *place)
{
	if (query->instrument_options != 0 || query->totaltime != NULL)
		testify("saw instrument_options", place);
	if (query->planstate != NULL)
		witness_look_at_node(query->planstate, place);
}

static Size
memory_used(MemoryContext context)
{
	MemoryContextCounters counters = {0};

	context->methods->stats(context, NULL, NULL, &counters, false);
	return counters.totalspace - counters.freespace;
}

static Size
query_memory(QueryDesc *query)
{
	return memory_used(query->estate->es_query_cxt) + memory_used(CurrentMemoryContext);
}

static TimestampTz
old_snapshot_time(void)
{
#if PG_VERSION_NUM < 170000
	return oldSnapshotControl->current_timestamp;
#else
	return 0;
#endif
}

/* A GlobalVisState is definitely_needed, followed by maybe_needed. */
static void
set_back_bound(Relation table)
{
	FullTransactionId *bound = (FullTransactionId *) GlobalVisTestFor(table);

	if (scene.nbounds == MAX_BOUNDS)
		return;
	scene.bounds[scene.nbounds] = bound;
	scene.true_bounds[scene.nbounds++] = bound[0];
	bound[0] = bound[1];
}

static void
set_scene(QueryDesc *query)
{
	scene.buffers = pgBufferUsage;
	scene.old_snapshot_time = old_snapshot_time();
	scene.memory = query_memory(query);

	scene.nbounds = 0;
	set_back_bound(NULL);
	for (int i = 0; i < query->estate->es_range_table_size; i++)
	{
		Relation	table = query->estate->es_relations[i];

		if (table != NULL && table->rd_rel->relkind == RELKIND_RELATION)
			set_back_bound(table);
	}

	scene.true_recent_xmin = RecentXmin;
	RecentXmin = FirstNormalTransactionId;
	pgstat_report_wait_start(PG_WAIT_EXTENSION);
}

static void
check_scene(const char *place)
{
	if (memcmp(&scene.buffers, &pgBufferUsage, sizeof(BufferUsage)) != 0)
		testify("saw pgBufferUsage move", place);
	if (scene.old_snapshot_time != old_snapshot_time())
		testify("saw the time map move", place);
	if (RecentXmin != FirstNormalTransactionId)
		testify("saw RecentXmin move", place);
	if (MyProc->wait_event_info != PG_WAIT_EXTENSION)
		testify("saw a wait event", place);

	for (int i = 0; i < scene.nbounds; i++)
	{
		if (!FullTransactionIdEquals(scene.bounds[i][0], scene.bounds[i][1]))
			testify("saw a GlobalVis bound move", place);
	}
}

static void
clear_scene(void)
{
	pgstat_report_wait_end();
	RecentXmin = scene.true_recent_xmin;
	for (int i = scene.nbounds - 1; i >= 0; i--)
		scene.bounds[i][0] = scene.true_bounds[i];
}

static void
witness_start(QueryDesc *query, int eflags)
{
	look_at_query(query, "ExecutorStart");
	next_start(query, eflags);
	look_at_query(query, "ExecutorStart");
}

static void
witness_finish(QueryDesc *query)
{
	next_finish(query);

	/* Log this now, since logging takes memory. */
	testify("looked", "ExecutorEnd");
	set_scene(query);
}

static void
witness_end(QueryDesc *query)
{
	if (scene.memory != query_memory(query))
		testify("saw memory in use", "ExecutorEnd");
	look_at_query(query, "ExecutorEnd");
	check_scene("ExecutorEnd");
	next_end(query);
	check_scene("ExecutorEnd");
	clear_scene();
}

/* The next number of the server's generator, which is not advanced */
Datum
witness_prng(PG_FUNCTION_ARGS)
{
	pg_prng_state state = pg_global_prng_state;

	PG_RETURN_INT64(pg_prng_int64(&state));
}

void
_PG_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		return;

	next_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = witness_start;
	next_finish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
	ExecutorFinish_hook = witness_finish;
	next_end = ExecutorEnd_hook ? ExecutorEnd_hook : standard_ExecutorEnd;
	ExecutorEnd_hook = witness_end;

	witness_install_scans();
}
