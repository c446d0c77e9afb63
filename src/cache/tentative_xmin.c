/*-------------------------------------------------------------------------
 *
 * tentative_xmin.c
 *	  Settling another process's claim to an xmin.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "storage/ipc.h"
#include "storage/shmem.h"

#include "cache/tentative_xmin.h"

ClaimSlot  *sc_claims = NULL;

static Size
claim_shmem_size(void)
{
	return mul_size(snapcache_max_procs(), sizeof(ClaimSlot));
}

void
sc_claim_shmem_request(void)
{
	RequestAddinShmemSpace(claim_shmem_size());
}

void
sc_claim_shmem_init(void)
{
	bool		found;

	sc_claims = ShmemInitStruct("snapcache claims", claim_shmem_size(), &found);
	for (int i = 0; !found && i < snapcache_max_procs(); i++)
		pg_atomic_init_u32(&sc_claims[i].claim, 0);
}

/*
 * SnapshotHooks.settle_xmin
 *
 * The loop goes round again only if the owner has just taken a step, so it
 * never waits for one that has been descheduled.
 */
TransactionId
sc_settle_xmin(const PGPROC *proc)
{
	ptrdiff_t	number = proc - ProcGlobal->allProcs;
	pg_atomic_uint32 *claim;

	/* The PGPROCs beyond are prepared transactions, which have no xmin. */
	Assert(number < snapcache_max_procs());
	claim = &sc_claims[number].claim;

	for (;;)
	{
		uint32		seen = pg_atomic_read_u32(claim);
		TransactionId xmin;

		if ((seen & CLAIM_TENTATIVE) != 0)
		{
			if ((seen & CLAIM_REVOKED) != 0 ||
				pg_atomic_compare_exchange_u32(claim, &seen, seen | CLAIM_REVOKED))
				return InvalidTransactionId;
			continue;
		}

		/* These pair with sc_withdraw_xmin() and with sc_claim_xmin(). */
		pg_read_barrier();
		xmin = *(const volatile TransactionId *) &proc->xmin;
		pg_read_barrier();

		if (pg_atomic_read_u32(claim) == seen)
			return xmin;
	}
}
