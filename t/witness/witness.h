/*-------------------------------------------------------------------------
 *
 * witness.h
 *	  An extension that looks for signs of sampling.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SAMPLING_WITNESS_H
#define SAMPLING_WITNESS_H

#include "nodes/execnodes.h"

extern void witness_look_at_node(PlanState *node, const char *place);
extern void witness_install_scans(void);

#endif							/* SAMPLING_WITNESS_H */
