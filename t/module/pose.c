/*-------------------------------------------------------------------------
 *
 * pose.c
 *	  Making the server look like a different one.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"
#include "storage/ipc.h"

#include "state.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

/* Runs after the ProcArray has been sized, and before snapcache looks at it. */
static void
miscount_slots(void)
{
	max_prepared_xacts--;
}

/*
 * When preloaded ahead of snapcache, make the server look as the environment
 * variable SNAPCACHE_TEST_API says: its hook API "absent", "older", "newer" or
 * "taken", or its snapshots "larger".
 */
void
_PG_init(void)
{
	static SnapshotHookAPI older = {.version = SNAPSHOT_HOOK_VERSION - 1};
	static SnapshotHookAPI newer = {.version = SNAPSHOT_HOOK_VERSION + 1};
	static const SnapshotHooks no_hooks = {0};
	const char *pose = getenv("SNAPCACHE_TEST_API");
	void	  **api = find_rendezvous_variable(SNAPSHOT_HOOK_RENDEZVOUS);

	if (!process_shared_preload_libraries_in_progress || pose == NULL)
		return;

	if (strcmp(pose, "absent") == 0)
		*api = NULL;
	else if (strcmp(pose, "newer") == 0)
		*api = &newer;
	else if (strcmp(pose, "older") == 0)
		*api = &older;
	else if (strcmp(pose, "larger") == 0)
		shmem_startup_hook = miscount_slots;
	else if (*api != NULL)
		((SnapshotHookAPI *) *api)->install(&no_hooks);
}
