/*-------------------------------------------------------------------------
 *
 * table_hold.h
 *	  The tables that a snapshot holds back although it is passed.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_TABLE_HOLD_H
#define SNAPCACHE_HOLD_TABLE_HOLD_H

#include "hold/reasons.h"

typedef struct TableHold
{
	uint64		followed;		/* tables whose chains a cursor may follow */
	bool		may_lock_keys;	/* may it check a foreign key? */
} TableHold;

/* What must be known of a table to tell whether it is held */
typedef struct TableTraits
{
	uint64		bit;			/* see sc_table_bit() */
	bool		referenced;		/* by a foreign key */
} TableTraits;

/* A set of tables is 64 bits.  Tables that share one hold each other back. */
static inline uint64
sc_table_bit(Oid relid)
{
	return UINT64CONST(1) << ((relid * 0x9E3779B1U) >> 26);
}

static inline HoldReason
sc_hold_on_table(const TableHold *hold, const TableTraits *table)
{
	if ((hold->followed & table->bit) != 0)
		return HOLD_CURSOR;
	return hold->may_lock_keys && table->referenced ? HOLD_MAY_LOCK_KEYS : HOLD_NONE;
}

#endif							/* SNAPCACHE_HOLD_TABLE_HOLD_H */
