/*-------------------------------------------------------------------------
 *
 * table_hold.h
 *	  The tables that a backend holds back although it is passed.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_TABLE_HOLD_H
#define SNAPCACHE_HOLD_TABLE_HOLD_H

#include "nodes/pg_list.h"
#include "storage/proc.h"

#include "hold/reasons.h"

/* For TableHold.range */
#define WHOLE_TRANSACTION 0xFF

/*
 * One table, with its partitions and children.  HOLD_MAY_LOCK_KEYS and HOLD_DDL name
 * no table, but stand for all that are referenced, or that the backend has locked.
 * HOLD_STANDBY_SCAN can do without one too, and then stands for all.
 */
typedef struct TableHold
{
	Oid			relid;
	uint8		reason;			/* a HoldReason */
	uint8		range;			/* the snapshots that hold it, as a slot's
								 * index */
} TableHold;

/* What must be known of a table to tell whether it is held */
typedef struct TableTraits
{
	List	   *family;			/* its OID, and those of its ancestors */
	List	   *lockers;		/* PGPROCs that may be scanning it for DDL */
	bool		referenced;		/* by a foreign key */
} TableTraits;

static inline bool
sc_holds_table(const TableHold *hold, const PGPROC *proc, const TableTraits *table)
{
	if (hold->reason == HOLD_MAY_LOCK_KEYS)
		return table->referenced;
	if (hold->reason == HOLD_DDL)
		return list_member_ptr(table->lockers, proc);
	if (hold->reason == HOLD_STANDBY_SCAN && !OidIsValid(hold->relid))
		return true;
	return list_member_oid(table->family, hold->relid);
}

#endif							/* SNAPCACHE_HOLD_TABLE_HOLD_H */
