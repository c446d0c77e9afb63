/*-------------------------------------------------------------------------
 *
 * state.c
 *	  What snapcache can do on this server.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "settings.h"
#include "state.h"

const SnapshotHookAPI *snapcache_core = NULL;
volatile bool *sc_suspended = NULL;

void
sc_state_shmem_request(void)
{
	RequestAddinShmemSpace(PG_CACHE_LINE_SIZE);
}

void
sc_state_shmem_init(void)
{
	bool		found;

	sc_suspended = ShmemInitStruct("snapcache state", PG_CACHE_LINE_SIZE, &found);
	if (!found)
		*sc_suspended = false;
}

const char *
sc_state_name(void)
{
	if (*sc_suspended)
		return "suspended";
	if (snapcache_core == NULL)
		return snapcache_enabled && snapcache_resolve_overflow ? "assisting" : "observing";
	return snapcache_enabled ? "active" : "disabled";
}

/* The server need not be of the minor release that we were built for. */
int
sc_server_minor(void)
{
	return pg_strtoint32(GetConfigOption("server_version_num", false, false)) % 10000;
}

/*
 * The one lock of a named tranche, for a shmem_startup_hook.
 *
 * With EXEC_BACKEND that hook runs in each child too.  Only the postmaster
 * can look up a tranche, so it leaves the address in shared memory.
 */
LWLock *
sc_named_lock(const char *tranche)
{
	char		name[SHMEM_INDEX_KEYSIZE];
	bool		found;
	LWLock	  **lock;

	snprintf(name, sizeof(name), "snapcache lock %s", tranche);
	lock = ShmemInitStruct(name, sizeof(LWLock *), &found);
	if (!found)
		*lock = &GetNamedLWLockTranche(tranche)->lock;
	return *lock;
}

/* Its counterpart for a shmem_request_hook */
void
sc_request_named_lock(const char *tranche)
{
	RequestAddinShmemSpace(PG_CACHE_LINE_SIZE);
	RequestNamedLWLockTranche(tranche, 1);
}
