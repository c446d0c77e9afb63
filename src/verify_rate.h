/*-------------------------------------------------------------------------
 *
 * verify_rate.h
 *	  Choosing the snapshots to verify.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_VERIFY_RATE_H
#define SNAPCACHE_VERIFY_RATE_H

/* Snapshots to pass over before one is due */
extern int64 sc_verify_countdown;

extern void sc_set_verify_rate(double newval, void *extra);
extern bool sc_verify_countdown_expired(void);
extern void sc_verify_done(void);

/* Count a snapshot.  Once one is due, all are until sc_verify_done(). */
static inline bool
sc_verify_is_due(void)
{
	return unlikely(--sc_verify_countdown < 0) && sc_verify_countdown_expired();
}

#endif							/* SNAPCACHE_VERIFY_RATE_H */
