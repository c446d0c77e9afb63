/*-------------------------------------------------------------------------
 *
 * protocol.h
 *	  What a standby and its primary say to each other.
 *
 * The standby connects as a client, and sends the statement below.  If snapcache is there,
 * the connection then carries COPY data in both directions until it is closed:
 *
 * - reports, each a ReportHeader that is followed by its Claims and its Culprits;
 * - Answers, whenever one differs from the last, and at least once a second.
 *
 * Both servers have the same major version and architecture.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_PROTOCOL_H
#define SNAPCACHE_STANDBY_PROTOCOL_H

#include "access/xlogdefs.h"

#define REPORT_SETTING "snapcache.standby_reports"
#define REPORT_PROTOCOL 1
#define START_REPORTS "SET " REPORT_SETTING " = " CppAsString2(REPORT_PROTOCOL)

typedef struct Answer
{
	/*
	 * From this position on, all pruning has heeded the report with that
	 * ticket.
	 */
	XLogRecPtr	heeded_from;
	uint32		ticket;

	int			slot_age;		/* snapcache.prune_inactive_slot_age */
	bool		is_in_use;		/* see sc_pruning_is_in_use() */
	bool		is_pruning;		/* is any worker running? */
} Answer;

#endif							/* SNAPCACHE_STANDBY_PROTOCOL_H */
