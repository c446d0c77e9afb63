/*-------------------------------------------------------------------------
 *
 * suspend.h
 *	  Giving up on the cache until the server restarts.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SUSPEND_H
#define SNAPCACHE_SUSPEND_H

/* Why this process has called sc_suspend_from_hook(), until that is logged */
extern const char *sc_unlogged_cause;

extern void sc_suspend(void);
extern void sc_suspend_from_hook(const char *cause);
extern void sc_finish_suspension(void);

#endif							/* SNAPCACHE_SUSPEND_H */
