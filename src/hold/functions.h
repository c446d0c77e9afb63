/*-------------------------------------------------------------------------
 *
 * functions.h
 *	  What the functions that a statement calls can do.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_FUNCTIONS_H
#define SNAPCACHE_HOLD_FUNCTIONS_H

#include "access/transam.h"
#include "utils/fmgroids.h"

extern Oid	sc_prepare_function(Oid function);
extern bool sc_look_up_function(Oid function);

/* If not, sc_prepare_function() has nothing to do. */
static inline bool
sc_function_matters(Oid function)
{
	return function >= FirstNormalObjectId || function == F_CURRTID2 || function == F_PG_EXPORT_SNAPSHOT;
}

#endif							/* SNAPCACHE_HOLD_FUNCTIONS_H */
