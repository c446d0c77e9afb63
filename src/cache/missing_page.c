/*-------------------------------------------------------------------------
 *
 * missing_page.c
 *	  Keeping lookups off a page of pg_subtrans that does not exist.
 *
 * A standby makes pages of pg_subtrans only for the xids that it sees in WAL, and
 * its next xid can lie beyond them.  Unless the patches have repaired that, as
 * those of release 1.0 don't, a promoted standby goes on to assign xids on a page
 * that was never made.  Reading it fails.  Our snapshots can be overflowed where
 * core's are not, so we would turn a read that works on stock into an error.
 *
 * No xid on that page has a parent, since recording one would have failed too.
 * Any earlier pages that are missing hold no xid that a row could carry.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/subtrans.h"
#include "access/transam.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/snapmgr.h"

#include "cache/missing_page.h"
#include "xid_array.h"

typedef struct MissingPageShmem
{
	pg_atomic_uint32 missing;	/* or NO_PAGE */
	uint32		last_zeroed;	/* read only by the startup process */
} MissingPageShmem;

static MissingPageShmem *shared = NULL;

void
sc_missing_page_shmem_request(void)
{
	RequestAddinShmemSpace(sizeof(MissingPageShmem));
}

void
sc_missing_page_shmem_init(void)
{
	bool		found;

	shared = ShmemInitStruct("snapcache missing page", sizeof(MissingPageShmem), &found);
	if (!found)
	{
		pg_atomic_init_u32(&shared->missing, NO_PAGE);
		shared->last_zeroed = NO_PAGE;
	}
}

void
sc_note_page_zeroed(uint32 pageno)
{
	shared->last_zeroed = pageno;
	sc_note_page_written(pageno);
}

/*
 * The page turns into a readable hole once a later one in its file has been
 * written out.  The caller's release of the page's lock makes this visible
 * before the child can be found in a row.
 */
void
sc_note_page_written(uint32 pageno)
{
	if (unlikely(pg_atomic_read_u32(&shared->missing) == pageno))
		pg_atomic_write_u32(&shared->missing, NO_PAGE);
}

/*
 * If core makes the page after this, that is noted like any other.  A shutdown
 * checkpoint can have moved the next xid back, to a page that exists.
 */
void
sc_note_recovery_end(TransactionId next_xid)
{
	uint32		pageno = next_xid / XIDS_PER_PAGE;

	if (shared->last_zeroed == NO_PAGE ||
		xid_before(shared->last_zeroed * XIDS_PER_PAGE, pageno * XIDS_PER_PAGE))
		pg_atomic_write_u32(&shared->missing, pageno);
}

/*
 * Answer SubTransGetTopmostTransaction(), or return an invalid xid if core
 * can be left to.
 */
TransactionId
sc_topmost_around_missing_page(TransactionId xid)
{
	uint32		missing = pg_atomic_read_u32(&shared->missing);

	if (likely(missing == NO_PAGE))
		return InvalidTransactionId;

	while (xid / XIDS_PER_PAGE != missing && !TransactionIdPrecedes(xid, TransactionXmin))
	{
		TransactionId parent = SubTransGetParent(xid);

		if (!TransactionIdIsValid(parent))
			break;
		/* Let core complain about a damaged page. */
		if (!TransactionIdPrecedes(parent, xid))
			return InvalidTransactionId;
		xid = parent;
	}
	return xid;
}
