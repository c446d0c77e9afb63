/*-------------------------------------------------------------------------
 *
 * subtrans_map.h
 *	  A copy of recent pg_subtrans pages that is read without a lock.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SUBTRANS_MAP_H
#define SNAPCACHE_SUBTRANS_MAP_H

/* How many of the latest xids the map holds; zero if there is no map */
extern uint32 sc_map_span;

extern void sc_map_shmem_request(void);
extern void sc_map_shmem_init(void);
extern void sc_map_zero_page(int64 pageno);
extern void sc_map_set_parent(TransactionId xid, TransactionId parent);
extern TransactionId sc_map_lookup(TransactionId xid);
extern TransactionId sc_map_topmost(TransactionId xid);
extern bool sc_map_rules_out(TransactionId xid, TransactionId bound);

/* Does the map hold this range, and will it for a good while yet? */
static inline bool
sc_map_covers(TransactionId xmin, TransactionId xmax)
{
	return xmax - xmin < sc_map_span - sc_map_span / 4;
}

#endif							/* SNAPCACHE_SUBTRANS_MAP_H */
