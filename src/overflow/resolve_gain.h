/*-------------------------------------------------------------------------
 *
 * resolve_gain.h
 *	  What a statement stands to gain from a resolved snapshot.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_RESOLVE_GAIN_H
#define SNAPCACHE_RESOLVE_GAIN_H

#include "executor/execdesc.h"

extern int	sc_effort_for_query(QueryDesc *query, uint64 count);
extern int	sc_effort_for_copy(void);

#endif							/* SNAPCACHE_RESOLVE_GAIN_H */
