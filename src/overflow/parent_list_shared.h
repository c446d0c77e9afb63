/*-------------------------------------------------------------------------
 *
 * parent_list_shared.h
 *	  The copy of the parent list that backends pass on to each other.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PARENT_LIST_SHARED_H
#define SNAPCACHE_PARENT_LIST_SHARED_H

#include "overflow/parent_list.h"

extern void sc_parents_shmem_request(void);
extern void sc_parents_shmem_init(void);
extern void sc_parents_fetch(ParentList *list);
extern void sc_parents_share(const ParentList *list);
extern bool sc_parents_take_turn(void);
extern void sc_parents_end_turn(void);

#endif							/* SNAPCACHE_PARENT_LIST_SHARED_H */
