/*-------------------------------------------------------------------------
 *
 * survey.h
 *	  Finding out who can be passed, and how far.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_SURVEY_H
#define SNAPCACHE_PRUNER_SURVEY_H

#include "pruner/cutoff.h"
#include "prune/tables.h"

typedef struct Survey
{
	PruneHorizon horizon;
	uint32		followers;		/* for sc_announce_gap() */
	Holders		holders;		/* for users */
} Survey;

extern bool sc_survey(Survey *survey, bool may_pass);

#endif							/* SNAPCACHE_PRUNER_SURVEY_H */
