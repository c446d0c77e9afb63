/*-------------------------------------------------------------------------
 *
 * missing_page.h
 *	  Keeping lookups off a page of pg_subtrans that does not exist.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_MISSING_PAGE_H
#define SNAPCACHE_MISSING_PAGE_H

/* As SUBTRANS_XACTS_PER_PAGE, which is private to subtrans.c */
#define XIDS_PER_PAGE	((uint32) (BLCKSZ / sizeof(TransactionId)))

#define NO_PAGE			PG_UINT32_MAX

extern void sc_missing_page_shmem_request(void);
extern void sc_missing_page_shmem_init(void);
extern void sc_note_page_zeroed(uint32 pageno);
extern void sc_note_page_written(uint32 pageno);
extern void sc_note_recovery_end(TransactionId next_xid);
extern TransactionId sc_topmost_around_missing_page(TransactionId xid);

#endif							/* SNAPCACHE_MISSING_PAGE_H */
