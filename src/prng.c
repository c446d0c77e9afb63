/*-------------------------------------------------------------------------
 *
 * prng.c
 *	  A random number generator of our own.
 *
 * A draw from pg_global_prng_state would change what its other users get.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"

#include "prng.h"

/*
 * The state to pass to pg_prng_*().  Each process gets its own sequence, even
 * if the postmaster has drawn before forking it.
 */
pg_prng_state *
sc_prng(void)
{
	static pg_prng_state state;
	static int	seeded_by = 0;

	if (unlikely(seeded_by != MyProcPid))
	{
		pg_prng_seed(&state, ((uint64) MyProcPid << 40) ^ (uint64) MyStartTimestamp);
		seeded_by = MyProcPid;
	}
	return &state;
}
