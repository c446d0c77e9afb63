/*-------------------------------------------------------------------------
 *
 * note.h
 *	  Telling standbys what a prune record removes.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_PRUNER_NOTE_H
#define SNAPCACHE_PRUNER_NOTE_H

#include "storage/buf.h"
#include "utils/rel.h"

#include "pruner/cutoff.h"

extern void sc_log_note(const Survey *survey, Relation relation, Buffer buffer,
						const UpdatedVersion *versions, int nversions, uint64 cutoff);
extern void sc_revoke_note(Relation relation, Buffer buffer);

/* For sc_log_note(), about the versions that go alone */
#define NO_CUTOFF 0

#endif							/* SNAPCACHE_PRUNER_NOTE_H */
