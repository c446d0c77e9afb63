/*-------------------------------------------------------------------------
 *
 * prune_mode.h
 *	  The value of snapcache.prune in this database.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNE_MODE_H
#define SNAPCACHE_PRUNE_MODE_H

#include "nodes/parsenodes.h"
#include "utils/guc.h"

typedef enum PruneMode
{
	PRUNE_OFF,
	PRUNE_LISTED,
	PRUNE_ALL,
} PruneMode;

/* Where the value is, or NULL if that has to be looked up */
extern const volatile int *sc_prune_mode_place;

extern PruneMode sc_look_up_prune_mode(void);

/* This needs a transaction. */
static inline PruneMode
sc_prune_mode(void)
{
	return likely(sc_prune_mode_place != NULL) ? *sc_prune_mode_place : sc_look_up_prune_mode();
}

extern PruneMode sc_prune_mode_of(Oid database);
extern bool sc_any_prunes_all(void);
extern void sc_announce_database_setting(void);
extern void sc_check_role_setting(const AlterRoleSetStmt *statement);
extern void sc_define_prune_mode(void);
extern void sc_prune_mode_shmem_request(void);
extern void sc_prune_mode_shmem_init(void);

#endif							/* SNAPCACHE_PRUNE_MODE_H */
