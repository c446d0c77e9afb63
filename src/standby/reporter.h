/*-------------------------------------------------------------------------
 *
 * reporter.h
 *	  The background worker that tells the primary what a standby's queries need.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_REPORTER_H
#define SNAPCACHE_STANDBY_REPORTER_H

extern void sc_register_reporter(void);

#endif							/* SNAPCACHE_STANDBY_REPORTER_H */
