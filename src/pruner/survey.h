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

extern bool sc_survey(Survey *survey, Conditions *conditions);

#endif							/* SNAPCACHE_PRUNER_SURVEY_H */
