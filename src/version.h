/*-------------------------------------------------------------------------
 *
 * version.h
 *	  The library's release.  "make lint" compares it with META.json.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_VERSION_H
#define SNAPCACHE_VERSION_H

#define SNAPCACHE_VERSION "1.3.0"

#endif							/* SNAPCACHE_VERSION_H */
