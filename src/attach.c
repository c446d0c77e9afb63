/*-------------------------------------------------------------------------
 *
 * attach.c
 *	  Finding the server's hooks, and choosing the strategy that fills them.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"
#include "lib/stringinfo.h"

#include "attach.h"
#include "cache/tentative_xmin.h"
#include "incremental/incremental.h"
#include "overflow/room.h"
#include "rebuild/rebuild.h"
#include "settings.h"

static const Strategy *const strategies[] = {
	[STRATEGY_REBUILD] = &sc_rebuild_strategy,
	[STRATEGY_INCREMENTAL] = &sc_incremental_strategy,
};

const Strategy *sc_strategy = NULL;

/* Is sc_announce() still to speak? */
static bool announce_unpatched = false;

/* Say at start-up why a server that has hooks gets no cache. */
static void
explain(const char *cause, const char *remedy)
{
	if (IsUnderPostmaster)
		return;

	ereport(WARNING,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 snapcache_enabled && snapcache_resolve_overflow ?
			 errmsg("snapcache is resolving overflowed snapshots, but has no cache, because %s", cause) :
			 errmsg("snapcache is only observing, because %s", cause),
			 errhint("%s", remedy)));
}

/*
 * Say once what is working on a server without the hooks.  That is not known
 * until shared memory has been set up.
 */
void
sc_announce(void)
{
	int			kilobytes = sc_room_pages() * (BLCKSZ / 1024);
	StringInfoData detail;

	if (!announce_unpatched)
		return;
	announce_unpatched = false;

	initStringInfo(&detail);
	if (sc_room_is_ours())
		appendStringInfo(&detail, "It has enlarged the cache of pg_subtrans to %d kB.", kilobytes);
	else
		appendStringInfo(&detail, "It has left the cache of pg_subtrans at %d kB.", kilobytes);
	if (snapcache_enabled && snapcache_resolve_overflow)
		appendStringInfoString(&detail, " It resolves overflowed snapshots.");

	ereport(LOG,
			(errmsg("snapcache is running on an unpatched server"),
			 errdetail_internal("%s", detail.data)));
	pfree(detail.data);
}

/*
 * Install our hooks if the server lets us.  If it doesn't, say why and carry
 * on: a package update that restores the stock binary must not keep a
 * database from starting.
 */
void
sc_cache_attach(void)
{
	const SnapshotHookAPI *api = *find_rendezvous_variable(SNAPSHOT_HOOK_RENDEZVOUS);

	sc_strategy = strategies[snapcache_strategy];

	if (api == NULL)
		announce_unpatched = !IsUnderPostmaster;
	else if (api->version != SNAPSHOT_HOOK_VERSION)
		explain(psprintf("this server has version %d of the snapshot hooks, not version %d",
						 api->version, SNAPSHOT_HOOK_VERSION),
				api->version < SNAPSHOT_HOOK_VERSION ?
				"To use the cache, rebuild the server with the patches that come with this release of snapcache." :
				"To use the cache, install the release of snapcache that the server's patches came from.");
	else if (sc_server_minor() < SC_OLDEST_CACHED_MINOR)
		explain("a standby of this minor release can lose rows when it exports a snapshot",
				psprintf("To use the cache, rebuild the server from PostgreSQL %d.%d or later.",
						 PG_MAJORVERSION_NUM, SC_OLDEST_CACHED_MINOR));
	else if (!api->install(&sc_strategy->hooks))
		explain("another library has taken the snapshot hooks",
				"To use the cache, remove that library from \"shared_preload_libraries\".");
	else
		snapcache_core = api;
}

void
sc_cache_shmem_request(void)
{
	if (snapcache_core == NULL)
		return;

	sc_shared_shmem_request();
	sc_claim_shmem_request();
	sc_strategy->shmem_request();
}

void
sc_cache_shmem_init(void)
{
	if (snapcache_core == NULL)
		return;

	sc_shared_shmem_init();
	sc_claim_shmem_init();
	sc_strategy->shmem_init();
}

SharedSummary
sc_cache_summarize(void)
{
	static const SharedSummary none = {0};

	return snapcache_core != NULL ? sc_strategy->summarize() : none;
}
