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
#include "utils/builtins.h"
#include "utils/guc_tables.h"

#include "state.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

/* Runs after the ProcArray has been sized, and before snapcache looks at it. */
static void
miscount_slots(void)
{
	max_prepared_xacts--;
}

static void
pose_as_minor(int minor)
{
	struct config_generic **settings;
	int			count;

#if PG_VERSION_NUM >= 160000
	settings = get_guc_variables(&count);
#else
	settings = get_guc_variables();
	count = GetNumConfigOptions();
#endif
	for (int i = 0; i < count; i++)
	{
		if (strcmp(settings[i]->name, "server_version_num") == 0)
			*((struct config_int *) settings[i])->variable = PG_MAJORVERSION_NUM * 10000 + minor;
	}
}

/*
 * When preloaded ahead of snapcache, make the server look as the environment
 * variable SNAPCACHE_TEST_API says: its hook API "absent", "older", "newer" or
 * "taken", its snapshots "larger", or its release the "first minor".
 * SNAPCACHE_TEST_MINOR names any other minor release.
 */
void
_PG_init(void)
{
	static SnapshotHookAPI older = {.version = SNAPSHOT_HOOK_VERSION - 1};
	static SnapshotHookAPI newer = {.version = SNAPSHOT_HOOK_VERSION + 1};
	static const SnapshotHooks no_hooks = {0};
	const char *pose = getenv("SNAPCACHE_TEST_API");
	const char *minor = getenv("SNAPCACHE_TEST_MINOR");
	void	  **api = find_rendezvous_variable(SNAPSHOT_HOOK_RENDEZVOUS);

	if (!process_shared_preload_libraries_in_progress)
		return;
	if (minor != NULL)
		pose_as_minor(pg_strtoint32(minor));
	if (pose == NULL)
		return;

	if (strcmp(pose, "absent") == 0)
		*api = NULL;
	else if (strcmp(pose, "newer") == 0)
		*api = &newer;
	else if (strcmp(pose, "older") == 0)
		*api = &older;
	else if (strcmp(pose, "larger") == 0)
		shmem_startup_hook = miscount_slots;
	else if (strcmp(pose, "first minor") == 0)
		pose_as_minor(0);
	else if (*api != NULL)
		((SnapshotHookAPI *) *api)->install(&no_hooks);
}
