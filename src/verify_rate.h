/*-------------------------------------------------------------------------
 *
 * verify_rate.h
 *	  Choosing the snapshots and answers to verify.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_VERIFY_RATE_H
#define SNAPCACHE_VERIFY_RATE_H

/* Each of these is sampled by itself. */
typedef enum VerifyKind
{
	VERIFY_SNAPSHOT,
	VERIFY_IN_PROGRESS,
} VerifyKind;

#define NUM_VERIFY_KINDS (VERIFY_IN_PROGRESS + 1)

/* How many to pass over before one is due */
extern int64 sc_verify_countdown[NUM_VERIFY_KINDS];

extern void sc_set_verify_rate(double newval, void *extra);
extern bool sc_verify_countdown_expired(VerifyKind kind);
extern void sc_verify_done(VerifyKind kind);

/* Count one more.  Once one is due, all are until sc_verify_done(). */
static inline bool
sc_verify_is_due(VerifyKind kind)
{
	return unlikely(--sc_verify_countdown[kind] < 0) && sc_verify_countdown_expired(kind);
}

#endif							/* SNAPCACHE_VERIFY_RATE_H */
