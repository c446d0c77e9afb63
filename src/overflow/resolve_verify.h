/*-------------------------------------------------------------------------
 *
 * resolve_verify.h
 *	  Checking a resolved snapshot against pg_subtrans.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_RESOLVE_VERIFY_H
#define SNAPCACHE_RESOLVE_VERIFY_H

#include "overflow/result_cache.h"

extern void sc_verify_resolution(Snapshot snapshot, const Resolution *resolution);

#endif							/* SNAPCACHE_RESOLVE_VERIFY_H */
