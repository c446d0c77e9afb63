/*-------------------------------------------------------------------------
 *
 * elapsed.h
 *	  Whether some time has passed.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ELAPSED_H
#define SNAPCACHE_ELAPSED_H

#include "datatype/timestamp.h"

/* This also holds if the clock has been set back by as much. */
static inline bool
sc_has_passed(TimestampTz since, TimestampTz now, int milliseconds)
{
	return llabs(now - since) >= milliseconds * INT64CONST(1000);
}

#endif							/* SNAPCACHE_ELAPSED_H */
