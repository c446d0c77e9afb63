/*-------------------------------------------------------------------------
 *
 * sql_api.h
 *	  The SQL functions.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_SQL_API_H
#define SNAPCACHE_SQL_API_H

/* Without this the functions can only say that the library must be preloaded. */
extern void sc_sql_enable(void);
extern bool sc_is_preloaded(void);
extern void sc_require_preload(void);

#endif							/* SNAPCACHE_SQL_API_H */
