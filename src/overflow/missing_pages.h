/*-------------------------------------------------------------------------
 *
 * missing_pages.h
 *	  Makes the pages of pg_subtrans that replay skipped, before a promotion.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_MISSING_PAGES_H
#define SNAPCACHE_MISSING_PAGES_H

extern void sc_missing_pages_attach(void);

#endif							/* SNAPCACHE_MISSING_PAGES_H */
