/*-------------------------------------------------------------------------
 *
 * verify_rate.c
 *	  Choosing the snapshots and answers to verify.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <math.h>

#include "prng.h"
#include "verify_rate.h"

int64		sc_verify_countdown[NUM_VERIFY_KINDS];

static double rate = 0;

/* Was the countdown drawn, by this process and for the present rate? */
static bool countdown_drawn[NUM_VERIFY_KINDS];

/* GUC assign hook; also runs in processes that have no shared memory */
void
sc_set_verify_rate(double newval, void *extra)
{
	rate = newval;
	memset(sc_verify_countdown, 0, sizeof(sc_verify_countdown));
	memset(countdown_drawn, 0, sizeof(countdown_drawn));
}

/*
 * The number to pass over.  It is geometrically distributed, so
 * that short connections are sampled as fairly as long ones.
 */
static int64
draw_countdown(void)
{
	double		draw;

	if (rate <= 0)
		return PG_INT64_MAX;
	if (rate >= 1)
		return 0;

	draw = log1p(-pg_prng_double(sc_prng())) / log1p(-rate);
	return (int64) Min(draw, 1e18);
}

/* The slow path of sc_verify_is_due() */
bool
sc_verify_countdown_expired(VerifyKind kind)
{
	if (!countdown_drawn[kind])
	{
		countdown_drawn[kind] = true;
		sc_verify_countdown[kind] = draw_countdown() - 1;
	}
	return sc_verify_countdown[kind] < 0;
}

void
sc_verify_done(VerifyKind kind)
{
	sc_verify_countdown[kind] = draw_countdown();
}
