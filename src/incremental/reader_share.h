/*-------------------------------------------------------------------------
 *
 * reader_share.h
 *	  Copies of a snapshot that share its arrays.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_READER_SHARE_H
#define SNAPCACHE_READER_SHARE_H

#include "utils/snapshot.h"

extern Snapshot sc_share_snapshot(Snapshot snapshot);
extern void sc_unshare_snapshot(Snapshot copy);

#endif							/* SNAPCACHE_READER_SHARE_H */
