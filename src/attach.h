/*-------------------------------------------------------------------------
 *
 * attach.h
 *	  The shared snapshot, as the rest of the extension sees it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ATTACH_H
#define SNAPCACHE_ATTACH_H

typedef struct EntrySummary
{
	TransactionId xmin;
	TransactionId xmax;			/* invalid if nothing has been published */
	int			xid_count;
	int			subxid_count;
	bool		overflowed;
	bool		valid;
} EntrySummary;

extern void sc_cache_attach(void);
extern void sc_cache_shmem_request(void);
extern void sc_cache_shmem_init(void);
extern EntrySummary sc_cache_summarize(void);

#endif							/* SNAPCACHE_ATTACH_H */
