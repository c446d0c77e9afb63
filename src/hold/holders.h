/*-------------------------------------------------------------------------
 *
 * holders.h
 *	  What holds back the removal of dead row versions.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_HOLDERS_H
#define SNAPCACHE_HOLD_HOLDERS_H

#include "nodes/pg_list.h"
#include "storage/proc.h"

typedef enum HolderKind
{
	HOLDER_SESSION,
	HOLDER_PREPARED,
	HOLDER_STANDBY,
	HOLDER_PHYSICAL_SLOT,
	HOLDER_LOGICAL_SLOT,
} HolderKind;

typedef struct Holder
{
	HolderKind	kind;
	int			place;			/* below sc_num_holder_places(), and unique */
	TransactionId oldest;		/* versions that died from here on are kept */
	TransactionId xid;			/* its own, if it has written */
	TransactionId xmin;			/* even if that only reflects a writer's xid */
	int			older_writers;	/* running transactions with an older xid */
	bool		catalogs_only;
	Oid			database;
	Oid			role;
	int			pid;			/* 0 if it has no process */
	PGPROC	   *proc;			/* NULL for a slot */
	NameData	slot;			/* empty for a PGPROC */
} Holder;

extern int	sc_num_holder_places(void);
extern bool sc_find_holders(bool wait, List **result);
extern bool sc_find_holders_and_victims(bool wait, List **result);
extern const char *sc_holder_kind_name(HolderKind kind);
extern TransactionId sc_holds_tables_at(const Holder *holder, Oid database);

#endif							/* SNAPCACHE_HOLD_HOLDERS_H */
