/*-------------------------------------------------------------------------
 *
 * strategy.h
 *	  What a way of keeping the shared snapshot has to provide.
 *
 * Each strategy is one const struct, and attach.c chooses between them.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STRATEGY_H
#define SNAPCACHE_STRATEGY_H

#include "access/xact.h"

#include "cache/shared_snapshot.h"

/* Where a backend got its snapshot from */
typedef enum Source
{
	SOURCE_NONE,
	SOURCE_LOCAL,				/* its last one was still current */
	SOURCE_SHARED,				/* the shared snapshot */
	SOURCE_SCAN,				/* the ProcArray */
} Source;

typedef struct Strategy
{
	SnapshotHooks hooks;

	/* For the advice: does it also shorten the visibility checks of rows? */
	bool		speeds_visibility;

	/*
	 * For the strategy's own shared memory.  That of the files in this folder
	 * is set up first, but for the subtransaction map, which is optional.
	 */
	void		(*shmem_request) (void);
	void		(*shmem_init) (void);

	/* hooks.c calls these from its own. */
	XactCallback xact_callback;
	SubXactCallback subxact_callback;	/* or NULL */

	/* Calls sc_shared_summarize() while the contents can't change. */
	SharedSummary (*summarize) (void);

	/*
	 * The rest are the steps of sc_get_snapshot().  A strategy inlines that
	 * function with its own struct, so these are not indirect calls.
	 */

	/*
	 * Copy the xids that the next commit would overwrite, or NULL if there
	 * are none.  "seen" has not been validated, and may be torn.
	 */
	void		(*copy_xids) (Snapshot snapshot, const SharedContents *seen);

	/* Finish the snapshot once "seen" has been validated.  This may fail. */
	bool		(*complete) (Snapshot snapshot, const SharedContents *seen, uint64 version);

	/* Get a snapshot after sc_try_lock_free() has failed.  This may not. */
	Source		(*fall_back) (Snapshot snapshot, SnapshotHorizon *horizon, bool set_xmin);

	/* Must this backend do without the copy that it has made?  May be NULL. */
	bool		(*is_unsuitable) (Snapshot snapshot);
} Strategy;

#endif							/* SNAPCACHE_STRATEGY_H */
