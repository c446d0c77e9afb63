/*-------------------------------------------------------------------------
 *
 * compose.h
 *	  Putting a standby's report together.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_COMPOSE_H
#define SNAPCACHE_STANDBY_COMPOSE_H

#include "hold/reports.h"

extern bool sc_compose_report(Report *report, const char *own_name, bool is_behind);

#endif							/* SNAPCACHE_STANDBY_COMPOSE_H */
