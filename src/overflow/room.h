/*-------------------------------------------------------------------------
 *
 * room.h
 *	  A larger cache for pg_subtrans, on a server without the hooks.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ROOM_H
#define SNAPCACHE_ROOM_H

#include "access/slru.h"

#include "compat.h"

/* The setting that sizes the cache, and the most that is worth advising for it */
#if SC_HAS_SUBTRANS_SETTING
#define SC_ROOM_SETTING "subtransaction_buffers"
#define SC_ROOM_MAX_USEFUL_PAGES SLRU_MAX_ALLOWED_BUFFERS
#else
#define SC_ROOM_SETTING "snapcache.subtransaction_buffers"
#define SC_ROOM_MAX_USEFUL_PAGES SC_MAX_AUTO_SUBTRANS_PAGES
#endif

extern void sc_room_configure(void);
extern void sc_room_shmem_request(void);
extern void sc_room_shmem_init(void);
extern int	sc_room_pages(void);
extern bool sc_room_is_ours(void);

#endif							/* SNAPCACHE_ROOM_H */
