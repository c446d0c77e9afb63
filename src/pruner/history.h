/*-------------------------------------------------------------------------
 *
 * history.h
 *	  The snapshots of a worker's past rounds.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_HISTORY_H
#define SNAPCACHE_PRUNER_HISTORY_H

#include "access/xlogdefs.h"
#include "utils/snapshot.h"

#include "pruner/cutoff.h"

typedef struct PastRound
{
	uint64		number;
	XLogRecPtr	lsn;			/* each commit that it has seen is before this */

	/*
	 * The oldest xids that it has seen as running, in ascending order.  There
	 * is always one that is no passed writer: the last, which may be its
	 * xmax.
	 */
	int			count;
	uint64		xids[MAX_PASSED_WRITERS + 1];
} PastRound;

extern const PastRound *sc_record_round(uint64 number, Snapshot snapshot, uint64 next_xid);
extern const PastRound *sc_round_by_number(uint64 number);
extern const PastRound *sc_round_by_lsn(XLogRecPtr lsn);
extern uint64 sc_limit_after(const PastRound *round, const Survey *survey);
extern XLogRecPtr sc_committed_before(uint64 updater, const Survey *survey);
extern void sc_flush_for_standbys(TimestampTz now);

#endif							/* SNAPCACHE_PRUNER_HISTORY_H */
