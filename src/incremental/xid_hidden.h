/*-------------------------------------------------------------------------
 *
 * xid_hidden.h
 *	  Running xids that snapshots leave out.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_XID_HIDDEN_H
#define SNAPCACHE_XID_HIDDEN_H

#include "cache/shared_snapshot.h"

extern void sc_hidden_shmem_request(void);
extern void sc_hidden_shmem_init(void);
extern void sc_hidden_add(SharedContents *draft, TransactionId xid);
extern void sc_hidden_remove(SharedContents *draft, TransactionId xid);
extern bool sc_is_hidden(TransactionId xid);

#endif							/* SNAPCACHE_XID_HIDDEN_H */
