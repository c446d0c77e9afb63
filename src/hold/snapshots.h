/*-------------------------------------------------------------------------
 *
 * snapshots.h
 *	  Keeping track of this backend's snapshots.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_SNAPSHOTS_H
#define SNAPCACHE_HOLD_SNAPSHOTS_H

#include "executor/execdesc.h"

#include "hold/verdict.h"

extern void sc_reader_admit(Snapshot snapshot, HoldReason hold, uint64 followed);
extern void sc_reader_keep_open(QueryDesc *query, HoldReason hold, uint64 followed);
extern void sc_reader_release_holds(QueryDesc *query);
extern void sc_reader_hold_transaction(HoldReason hold);
extern bool sc_reader_is_held(void);
extern void sc_reader_note_import(void);
extern void sc_reader_end_statement(void);
extern bool sc_reader_may_meet_gaps(Snapshot snapshot);
extern bool sc_reader_may_have_gaps(void);
extern bool sc_reader_opened_late(const QueryDesc *cursor);

#endif							/* SNAPCACHE_HOLD_SNAPSHOTS_H */
