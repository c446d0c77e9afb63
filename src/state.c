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
	if (snapcache_core == NULL)
		return "observing";
	if (*sc_suspended)
		return "suspended";
	return snapcache_enabled ? "active" : "disabled";
}
