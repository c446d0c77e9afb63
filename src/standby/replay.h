/*-------------------------------------------------------------------------
 *
 * replay.h
 *	  Replaying the primary's pruning without needless conflicts.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_REPLAY_H
#define SNAPCACHE_STANDBY_REPLAY_H

extern void sc_replay_attach(void);

#endif							/* SNAPCACHE_STANDBY_REPLAY_H */
