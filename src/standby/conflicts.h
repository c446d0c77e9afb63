/*-------------------------------------------------------------------------
 *
 * conflicts.h
 *	  Which queries a removal harms, and waiting for those.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_CONFLICTS_H
#define SNAPCACHE_STANDBY_CONFLICTS_H

#include "prune/removal_note.h"

extern bool sc_announce_unseen_gaps(const RemovalNote *note, TransactionId updater);
extern bool sc_resolve_conflicts(const RemovalNote *note, int ngroups, TransactionId horizon);

#endif							/* SNAPCACHE_STANDBY_CONFLICTS_H */
