/*-------------------------------------------------------------------------
 *
 * functions.h
 *	  What the functions that a statement calls can do.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLD_FUNCTIONS_H
#define SNAPCACHE_HOLD_FUNCTIONS_H

#include "access/transam.h"
#include "utils/fmgroids.h"

extern Oid	sc_prepare_function(Oid function);
extern bool sc_look_up_function(Oid function, bool may_watch);

/* Does this built-in function run a query of its caller's choice? */
static inline bool
sc_runs_queries(Oid function)
{
	return (function >= F_TABLE_TO_XML && function <= F_DATABASE_TO_XML_AND_XMLSCHEMA) ||
		function == F_TS_STAT_TEXT || function == F_TS_STAT_TEXT_TEXT || function == F_TS_REWRITE_TSQUERY_TEXT;
}

/* Most operators come before this. */
#define FIRST_FUNCTION_THAT_MATTERS F_CURRTID2

/* If not, sc_prepare_function() has nothing to do. */
static inline bool
sc_function_matters(Oid function)
{
	return function >= FirstNormalObjectId || function == F_CURRTID2 || function == F_PG_EXPORT_SNAPSHOT ||
		sc_runs_queries(function);
}

#endif							/* SNAPCACHE_HOLD_FUNCTIONS_H */
