/*-------------------------------------------------------------------------
 *
 * tentative_xmin.h
 *	  Advertising an xmin before it is known to be good.
 *
 * A reader must store its xmin before it checks that its snapshot is current.
 * If it has stalled, that xmin is outdated, and nobody may act on it.  Others
 * can't just ignore it either, since the check may have passed a moment ago.
 *
 * So each process has a claim, which says whether the xmin in its PGPROC is
 * tentative.  The owner confirms a tentative xmin, and anybody who would act on
 * it revokes it.  Both use compare-and-swap, so exactly one succeeds, and
 * neither waits.  An xmin that is set under ProcArrayLock needs no claim.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_TENTATIVE_XMIN_H
#define SNAPCACHE_TENTATIVE_XMIN_H

#include "port/atomics.h"

#include "state.h"

/* A claim holds these flags, and above them a count of attempts. */
#define CLAIM_TENTATIVE 1
#define CLAIM_REVOKED	2
#define CLAIM_FLAGS		(CLAIM_TENTATIVE | CLAIM_REVOKED)

typedef union ClaimSlot
{
	pg_atomic_uint32 claim;
	char		pad[PG_CACHE_LINE_SIZE];
} ClaimSlot;

extern ClaimSlot *sc_claims;

extern void sc_claim_shmem_request(void);
extern void sc_claim_shmem_init(void);
extern TransactionId sc_settle_xmin(const PGPROC *proc);

/* Advertise a tentative xmin.  Pass the result to one of the next two. */
static inline uint32
sc_claim_xmin(TransactionId xmin)
{
	pg_atomic_uint32 *claim = &sc_claims[MyProcNumber].claim;
	uint32		attempt = (pg_atomic_read_u32(claim) | CLAIM_FLAGS) + 1;

	pg_atomic_write_u32(claim, attempt | CLAIM_TENTATIVE);
	/* pairs with the second read barrier in sc_settle_xmin() */
	pg_write_barrier();
	MyProc->xmin = xmin;

	return attempt;
}

/* Make the xmin binding.  If this fails, it must be withdrawn. */
static inline bool
sc_confirm_xmin(uint32 attempt)
{
	uint32		expected = attempt | CLAIM_TENTATIVE;

	SC_INJECTION_POINT("snapcache-confirming", NULL);

	return pg_atomic_compare_exchange_u32(&sc_claims[MyProcNumber].claim,
										  &expected, attempt);
}

static inline void
sc_withdraw_xmin(uint32 attempt)
{
	MyProc->xmin = InvalidTransactionId;
	/* pairs with the first read barrier in sc_settle_xmin() */
	pg_write_barrier();
	pg_atomic_write_u32(&sc_claims[MyProcNumber].claim, attempt);
}

#endif							/* SNAPCACHE_TENTATIVE_XMIN_H */
