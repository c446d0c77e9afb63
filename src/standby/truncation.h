/*-------------------------------------------------------------------------
 *
 * truncation.h
 *	  Keeping VACUUM from truncating a table that a standby's query may have locked.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_TRUNCATION_H
#define SNAPCACHE_STANDBY_TRUNCATION_H

#include "hold/reports.h"

extern void sc_prevent_truncation(const Report *report);
extern bool sc_give_way(void);

#endif							/* SNAPCACHE_STANDBY_TRUNCATION_H */
