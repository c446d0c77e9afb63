/*-------------------------------------------------------------------------
 *
 * reports.h
 *	  What the standbys of this server have reported.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_REPORTS_H
#define SNAPCACHE_HOLD_REPORTS_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "hold/claim.h"

#define MAX_REPORT_CLAIMS 256
#define MAX_CULPRITS 8

/* Whoever holds the most of one database, on the standby or on one below it */
typedef struct Culprit
{
	TimestampTz since;			/* or zero */
	int			pid;			/* zero for a slot, or for the standby itself */
	Oid			database;		/* invalid for all */
	Oid			role;
	TransactionId xmin;
	uint8		reason;			/* a HoldReason, if it is not passed */
	NameData	standby;
	NameData	slot;
	NameData	application;
	char		query[256];
} Culprit;

/* This is sent as it is, which a physical standby can do. */
typedef struct ReportHeader
{
	NameData	slot;			/* the one that its walreceiver uses */
	uint32		ticket;			/* see standby/uplink.c */
	uint8		writers;		/* a HoldReason, if no writer may be passed */
	int			nclaims;
	int			nculprits;
} ReportHeader;

typedef struct Report
{
	ReportHeader header;
	uint64		client;			/* see client_of(); this is not sent */
	Claim		claims[MAX_REPORT_CLAIMS];
	Culprit		culprits[MAX_CULPRITS];
} Report;

/* A report that is older is ignored. */
#define REPORT_LIFETIME_MS 3000

extern void sc_reports_shmem_request(void);
extern void sc_reports_shmem_init(void);
extern List *sc_read_reports(TimestampTz now);
extern uint64 sc_client_of_walsender(int place, int pid);
extern void sc_wake_receivers(void);
extern void sc_stop_receivers_in(Oid database);

/* For the backend that receives a standby's reports */
extern bool sc_attach_receiver(void);
extern void sc_store_report(const Report *report, TimestampTz now);
extern void sc_note_clients(void);
extern bool sc_receiver_must_stop(void);

#endif							/* SNAPCACHE_HOLD_REPORTS_H */
