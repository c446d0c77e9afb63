/*-------------------------------------------------------------------------
 *
 * snapshot_fields.c
 *	  What snapshot_fields.h does not have inline.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/procarray.h"

#include "snapshot_fields.h"

/*
 * Give a static snapshot its arrays, as GetSnapshotData() would.  That raises
 * an error if memory is short, and may leave the snapshot with only one.
 */
bool
sc_snapshot_allocate_arrays(Snapshot snapshot)
{
	if (snapshot->xip == NULL)
		snapshot->xip = malloc(GetMaxSnapshotXidCount() * sizeof(TransactionId));
	if (snapshot->subxip == NULL)
		snapshot->subxip = malloc(GetMaxSnapshotSubxidCount() * sizeof(TransactionId));

	return snapshot->xip != NULL && snapshot->subxip != NULL;
}
