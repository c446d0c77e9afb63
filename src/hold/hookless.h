/*-------------------------------------------------------------------------
 *
 * hookless.h
 *	  What a process holds in a transaction in which no hook has run.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_HOOKLESS_H
#define SNAPCACHE_HOLD_HOOKLESS_H

#include "storage/proc.h"
#include "utils/backend_status.h"

typedef enum HooklessKind
{
	HOOKLESS_UNKNOWN,
	HOOKLESS_NO_READS,			/* none of its own snapshots reads a table */
	HOOKLESS_READS,				/* it will take no other snapshot */
	HOOKLESS_DDL,				/* or only for tables that it has locked */
} HooklessKind;

typedef struct Hookless
{
	HooklessKind kind;
	uint64		step;			/* changes when it may have a new snapshot */
	bool		imported;		/* as in SlotState */
} Hookless;

extern volatile PgBackendStatus *sc_status_of(volatile PGPROC *proc);
extern Hookless sc_hookless_work(PGPROC *proc, LocalTransactionId lxid);

#endif							/* SNAPCACHE_HOLD_HOOKLESS_H */
