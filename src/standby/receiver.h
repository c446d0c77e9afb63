/*-------------------------------------------------------------------------
 *
 * receiver.h
 *	  The backend that receives a standby's reports.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_RECEIVER_H
#define SNAPCACHE_STANDBY_RECEIVER_H

#include "nodes/parsenodes.h"

extern bool sc_starts_reports(const Node *statement);
extern void sc_receive_reports(const VariableSetStmt *statement, bool is_toplevel);

#endif							/* SNAPCACHE_STANDBY_RECEIVER_H */
