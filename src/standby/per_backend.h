/*-------------------------------------------------------------------------
 *
 * per_backend.h
 *	  Shared memory that only a standby needs.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_PER_BACKEND_H
#define SNAPCACHE_STANDBY_PER_BACKEND_H

/* Was the server started as a standby, and has this process not seen it promoted? */
extern bool sc_may_be_standby;

extern void sc_detect_standby(void);
extern void sc_request_per_backend(Size size);
extern void *sc_init_per_backend(const char *name, Size size, bool *found);

#endif							/* SNAPCACHE_STANDBY_PER_BACKEND_H */
