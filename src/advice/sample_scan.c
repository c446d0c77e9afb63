/*-------------------------------------------------------------------------
 *
 * sample_scan.c
 *	  A scan of the ProcArray that changes nothing.
 *
 * A server with the hooks offers just that.  On any other we have to call
 * GetSnapshotData(), and put back what it notes for the rest of the backend.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "fmgr.h"
#include "storage/procarray.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "advice/sample.h"
#include "snapshot_fields.h"
#include "state.h"

/* Core keeps bounds for pruning shared, catalog, ordinary and temporary tables. */
#define NUM_TABLE_KINDS 4

/*
 * They can be had only by naming a table of each kind.  In recovery we get the
 * first kind's every time, and so does everyone else.
 */
static void
find_pruning_bounds(GlobalVisState *bounds[NUM_TABLE_KINDS])
{
	FormData_pg_class form = {.relkind = RELKIND_RELATION};
	RelationData table = {.rd_rel = &form};

	bounds[0] = GlobalVisTestFor(NULL);
	table.rd_id = RelationRelationId;
	bounds[1] = GlobalVisTestFor(&table);
	table.rd_id = FirstNormalObjectId;
	bounds[2] = GlobalVisTestFor(&table);
	table.rd_islocaltemp = true;
	bounds[3] = GlobalVisTestFor(&table);
}

static void
scan_and_undo(Snapshot snapshot, Stopwatch *watch)
{
	GlobalVisState *bounds[NUM_TABLE_KINDS];
	char		save_bounds[NUM_TABLE_KINDS][SC_GLOBAL_VIS_SIZE];
	TransactionId save_recent_xmin = RecentXmin;
	int			save_threshold = sc_old_snapshot_threshold();

	/* With our xmin set, the snapshot holds nothing back. */
	Assert(TransactionIdIsValid(MyProc->xmin));

	find_pruning_bounds(bounds);
	for (int i = 0; i < NUM_TABLE_KINDS; i++)
		memcpy(save_bounds[i], bounds[i], SC_GLOBAL_VIS_SIZE);

	/* The time map is shared, so it must not be touched in the first place. */
	sc_set_old_snapshot_threshold(-1);
	sc_snapshot_forbid_reuse(snapshot);

	/* It has its arrays, so this can't fail. */
	sc_stopwatch_start(watch, "scan");
	GetSnapshotData(snapshot);
	sc_stopwatch_stop(watch);

	sc_set_old_snapshot_threshold(save_threshold);
	RecentXmin = save_recent_xmin;
	for (int i = 0; i < NUM_TABLE_KINDS; i++)
		memcpy(bounds[i], save_bounds[i], SC_GLOBAL_VIS_SIZE);
}

/*
 * Fill a snapshot that has its arrays, and time that.  Call as side work.
 */
void
sc_scan_privately(Snapshot snapshot, Stopwatch *watch)
{
	/* Even if the hooks are not ours: their owner would see the other call. */
	const SnapshotHookAPI *api = *find_rendezvous_variable(SNAPSHOT_HOOK_RENDEZVOUS);

	if (api == NULL || api->version != SNAPSHOT_HOOK_VERSION)
	{
		scan_and_undo(snapshot, watch);
		return;
	}

	sc_stopwatch_start(watch, "scan");
	LWLockAcquire(ProcArrayLock, LW_SHARED);
	api->scan(snapshot);
	LWLockRelease(ProcArrayLock);
	sc_stopwatch_stop(watch);
}
