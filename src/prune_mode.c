/*-------------------------------------------------------------------------
 *
 * prune_mode.c
 *	  The value of snapcache.prune in this database.
 *
 * Core applies ALTER DATABASE SET only to new sessions.  But the sessions of a pool are the
 * ones that write, and all must agree with the worker.  So nobody goes by the setting's own
 * variable.  The database's value is read from the catalog, and the server's from shared
 * memory, where the postmaster puts it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "prune_mode.h"

#define SETTING "snapcache.prune"
#define NOT_SET (-1)

#define REFUSAL "parameter \"%s\" cannot be set for a session or role"
#define REFUSAL_HINT "Use ALTER DATABASE ... SET, or set it in the server's configuration."

typedef struct SharedMode
{
	int			of_server;
	bool		any_prunes_all; /* or did, since the server started? */
} SharedMode;

static const struct config_enum_entry options[] = {
	[PRUNE_OFF] = {"off", PRUNE_OFF, false},
	[PRUNE_LISTED] = {"listed", PRUNE_LISTED, false},
	[PRUNE_ALL] = {"all", PRUNE_ALL, false},
	{NULL, 0, false}
};

const volatile int *sc_prune_mode_place = NULL;

static volatile SharedMode *shared = NULL;
static int	variable = PRUNE_LISTED;
static uint64 invalidations = 0;

/* Takes an element of setconfig. */
static int
parse_item(const char *item)
{
	for (const struct config_enum_entry *option = options; option->name != NULL; option++)
	{
		if (pg_strcasecmp(item, psprintf("%s=%s", SETTING, option->name)) == 0)
			return option->val;
	}
	return NOT_SET;
}

static int
stored_mode(Oid database)
{
	Relation	catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	int			mode = NOT_SET;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple	tuple;
	Datum		array = 0;
	Datum	   *items;
	bool		isnull = true;
	int			count = 0;

	ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(database));
	ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(InvalidOid));
	scan = systable_beginscan(catalog, DbRoleSettingDatidRolidIndexId, true, NULL, lengthof(keys), keys);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
		array = fastgetattr(tuple, Anum_pg_db_role_setting_setconfig, RelationGetDescr(catalog), &isnull);
	if (!isnull)
		deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &items, NULL, &count);
	for (int i = 0; i < count && mode == NOT_SET; i++)
		mode = parse_item(TextDatumGetCString(items[i]));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	return mode;
}

PruneMode
sc_prune_mode_of(Oid database)
{
	int			mode = stored_mode(database);

	return mode != NOT_SET ? mode : shared->of_server;
}

static void
forget_mode(Datum arg, int cache, uint32 hash)
{
	invalidations++;
	sc_prune_mode_place = NULL;
}

PruneMode
sc_look_up_prune_mode(void)
{
	static bool is_registered = false;
	static int	of_database;
	const volatile int *place;
	uint64		before = invalidations;

	/* A restore can change the list on a server that has not preloaded us. */
	if (shared == NULL)
		return PRUNE_LISTED;

	if (!is_registered)
		CacheRegisterSyscacheCallback(DATABASEOID, forget_mode, 0);
	is_registered = true;

	of_database = stored_mode(MyDatabaseId);
	if (of_database == PRUNE_ALL)
		shared->any_prunes_all = true;
	place = of_database != NOT_SET ? &of_database : &shared->of_server;
	if (invalidations == before)
		sc_prune_mode_place = place;
	return *place;
}

/* If not, nobody needs to know which tables are hot. */
bool
sc_any_prunes_all(void)
{
	return shared->any_prunes_all;
}

/* Core sends no invalidation for ALTER DATABASE SET, or for ALTER ROLE ALL IN DATABASE, which does the same. */
void
sc_announce_database_setting(void)
{
	CacheInvalidateCatalog(DatabaseRelationId);
}

/* Core would store such a value, and then warn at each login that it is ignored. */
void
sc_check_role_setting(const AlterRoleSetStmt *statement)
{
	const VariableSetStmt *set = statement->setstmt;

	if ((statement->role != NULL || statement->database == NULL) &&
		(set->kind == VAR_SET_VALUE || set->kind == VAR_SET_CURRENT) && pg_strcasecmp(set->name, SETTING) == 0)
		ereport(ERROR,
				(errcode(ERRCODE_CANT_CHANGE_RUNTIME_PARAM),
				 errmsg(REFUSAL, SETTING),
				 errhint(REFUSAL_HINT)));
}

static bool
check_mode(int *value, void **extra, GucSource source)
{
	if (source <= PGC_S_ARGV || source == PGC_S_DATABASE || source == PGC_S_TEST)
		return true;

	GUC_check_errcode(ERRCODE_CANT_CHANGE_RUNTIME_PARAM);
	GUC_check_errmsg(REFUSAL, SETTING);
	GUC_check_errhint(REFUSAL_HINT);
	return false;
}

static void
assign_mode(int value, void *extra)
{
	if (IsUnderPostmaster || shared == NULL)
		return;
	shared->of_server = value;
	if (value == PRUNE_ALL)
		shared->any_prunes_all = true;
}

static const char *
show_mode(void)
{
	return options[IsTransactionState() && OidIsValid(MyDatabaseId) ? (int) sc_prune_mode() : variable].name;
}

void
sc_define_prune_mode(void)
{
	DefineCustomEnumVariable(SETTING,
							 "Selects the tables that are pruned around old transactions.",
							 "\"all\" adds to the listed tables each that is hot and has not been excluded.",
							 &variable, PRUNE_LISTED, options,
							 PGC_SUSET, 0, check_mode, assign_mode, show_mode);
}

void
sc_prune_mode_shmem_request(void)
{
	RequestAddinShmemSpace(CACHELINEALIGN(sizeof(SharedMode)));
}

void
sc_prune_mode_shmem_init(void)
{
	bool		found;

	shared = ShmemInitStruct("snapcache prune mode", sizeof(SharedMode), &found);
	if (found)
		return;
	shared->any_prunes_all = false;
	assign_mode(variable, NULL);
}
