/*-------------------------------------------------------------------------
 *
 * prng.h
 *	  A random number generator of our own.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRNG_H
#define SNAPCACHE_PRNG_H

#include "common/pg_prng.h"

extern pg_prng_state *sc_prng(void);

#endif							/* SNAPCACHE_PRNG_H */
