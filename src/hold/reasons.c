/*-------------------------------------------------------------------------
 *
 * reasons.c
 *	  Why pruning does not get past something, in words.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "compat.h"
#include "hold/reasons.h"

#define HOW_TO_REPORT \
	"preload snapcache there, and let its replication user connect to database \"postgres\" in pg_hba.conf; its log says what is missing"

/* A clause for users, or NULL for HOLD_NONE */
const char *
sc_hold_text(HoldReason reason)
{
	switch (reason)
	{
		case HOLD_NONE:
			break;
		case HOLD_UTILITY:
			return "a utility command is running that may need any table";
		case HOLD_RULES:
			return "a statement is running that a rule has made into several";
		case HOLD_REPEATABLE_WRITE:
			return "a REPEATABLE READ transaction is in a statement that writes or locks rows";
		case HOLD_ANY_TID:
			return "a transaction has called a function that returns TIDs, and may use those again";
		case HOLD_C_FUNCTION:
			return "a query runs an extension's C function or scan, which may have snapshots of its own";
		case HOLD_VOLATILE_C_FUNCTION:
			return "a transaction has used a volatile C function, which may have snapshots of its own";
		case HOLD_STABLE_FUNCTION:
			return "a READ COMMITTED query calls a stable or immutable function, which could open a cursor with its snapshot";
		case HOLD_RETURNS_CURSOR:
			return "a query calls a stable function that returns a cursor";
		case HOLD_EXPORTED:
			return "a READ COMMITTED transaction has exported a snapshot";
		case HOLD_SERIALIZABLE:
			return "a SERIALIZABLE transaction is open that is not READ ONLY DEFERRABLE";
		case HOLD_TOO_MANY:
			return "a transaction has too many cursors, nested calls or tables in use";
		case HOLD_UNKNOWN:
			return "a process holds a snapshot or transaction for something other than a client's query";
		case HOLD_UNSETTLED:
			return "a statement may be about to take a new snapshot, as when it waits for a table lock or has a volatile function that runs no query";
		case HOLD_NO_REPORT:
			return "a standby does not report its queries; " HOW_TO_REPORT;
		case HOLD_STANDBY_BEHIND:
			return "a standby with \"hot_standby_feedback\" is behind with its replay, and its next queries will need what it has not replayed";
		case HOLD_INACTIVE_SLOT:
			return "a replication slot is not in use, and its standby may still have queries; drop it, or set \"snapcache.prune_inactive_slot_age\"";
		case HOLD_SLOT:
			return "a replication slot holds back cleanup";
		case HOLD_CATALOGS:
			return "it holds only catalogs, which are not pruned";
		case HOLD_WRITER_AND_STANDBY:
			return "a transaction that has written is open, and passing it would cancel queries on a standby that does not report them; " HOW_TO_REPORT;
		case HOLD_WRITER_AND_QUERY:
			return "a transaction that has written is open, and passing it would cancel a query on a standby; snapcache_holders there says why";
		case HOLD_WRITER_AND_INACTIVE_SLOT:
			return "a transaction that has written is open, and passing it could cancel queries on the standby of a slot that is not in use; drop that, or set \"snapcache.prune_inactive_slot_age\"";
		case HOLD_WRITER_AND_NEW_SLOT:
			return "a transaction that has written is open while a logical replication slot is being created";
		case HOLD_MANY_WRITERS:
			return "too many old transactions that have written are open";
		case HOLD_WRITES:
			return "a statement or cursor that writes or locks rows of this table is still open";
		case HOLD_DDL:
			return "a command that has locked this table is still running";
		case HOLD_READS_CTID:
			return "a transaction has read this table's ctid, and may use those values again";
		case HOLD_INDEX_ONLY_SCAN:
			return "an index-only scan of a GiST or SP-GiST index is open on this table";
		case HOLD_CURSOR:
			return "a cursor on this table is open, and could be used with WHERE CURRENT OF";
		case HOLD_MAY_LOCK_KEYS:
			return "a foreign key references this table, and a REPEATABLE READ transaction is open that is not READ ONLY";
		case HOLD_STANDBY_SCAN:
			return "a query or cursor on a standby is reading this table, and replay would have to wait for it";
		case HOLD_OLD_MINOR:
			return psprintf("pruning needs PostgreSQL %d.%d or later", PG_MAJORVERSION_NUM, SC_OLDEST_PRUNING_MINOR);
		case HOLD_OLD_HEADERS:
			return psprintf("snapcache must be built again, with the headers of PostgreSQL %d.%d or later",
							PG_MAJORVERSION_NUM, SC_OLDEST_PRUNING_MINOR);
		case HOLD_DEFER_CLEANUP:
			return "\"vacuum_defer_cleanup_age\" asks for old row versions to be kept";
		case HOLD_RECOVERY:
			return "this server is a standby, and replays what its primary prunes";
		case HOLD_DISABLED:
			return "\"snapcache.enabled\" is off";
		case HOLD_PRUNE_OFF:
			return "\"snapcache.prune\" is off";
		case HOLD_SUSPENDED:
			return "pruning has failed its own check, and is suspended until the server restarts; see the server log";
	}
	return NULL;
}
