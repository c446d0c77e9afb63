/*-------------------------------------------------------------------------
 *
 * room.c
 *	  A larger cache for pg_subtrans, on a server without the hooks.
 *
 * Nearly all that an overflowed snapshot costs is reading pages of pg_subtrans
 * into a cache that is too small.  A larger one changes no snapshot, and helps
 * however many subtransactions there are.
 *
 * From 17 on that is a matter of choosing a default for core's setting.  Before,
 * the size is a constant, and room_slots.c replaces the cache's arrays.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "utils/guc.h"

#include "overflow/room.h"
#include "overflow/room_slots.h"
#include "settings.h"
#include "state.h"

/* One page for so many of shared_buffers.  That is 16 times core's own rule. */
#define BUFFERS_PER_PAGE 32

/* subtransaction_buffers must be a multiple of this. */
#define BANK_SIZE 16

static int
automatic_pages(void)
{
	return Min(NBuffers / BUFFERS_PER_PAGE / BANK_SIZE * BANK_SIZE, SC_MAX_AUTO_SUBTRANS_PAGES);
}

#if SC_HAS_SUBTRANS_SETTING

static bool chose_default = false;

/*
 * Called from _PG_init(), which is before shared memory is sized.  This is how
 * core sets its own default.  A value from any other source prevails, even 0.
 */
void
sc_room_configure(void)
{
	int			pages = automatic_pages();
	char		value[16];

	if (snapcache_core != NULL || subtransaction_buffers != 0 || pages <= BANK_SIZE)
		return;

	snprintf(value, sizeof(value), "%d", pages);
	SetConfigOption("subtransaction_buffers", value, PGC_POSTMASTER, PGC_S_DYNAMIC_DEFAULT);
	chose_default = subtransaction_buffers == pages;
}

void
sc_room_shmem_request(void)
{
}

void
sc_room_shmem_init(void)
{
}

/* The most pages that the cache can hold */
int
sc_room_pages(void)
{
	return subtransaction_buffers;
}

/* Is that our doing?  Only the process that created shared memory may ask. */
bool
sc_room_is_ours(void)
{
	return chose_default;
}

#else

static int	wanted_pages = 0;

void
sc_room_configure(void)
{
	if (snapcache_core == NULL)
		wanted_pages = snapcache_subtransaction_buffers < 0 ?
			automatic_pages() : snapcache_subtransaction_buffers;
}

void
sc_room_shmem_request(void)
{
	if (wanted_pages > NUM_SUBTRANS_BUFFERS)
		sc_room_slots_shmem_request(wanted_pages);
}

/* The caller must hold no lock. */
void
sc_room_shmem_init(void)
{
	if (wanted_pages > NUM_SUBTRANS_BUFFERS)
		sc_room_slots_shmem_init(wanted_pages);
}

int
sc_room_pages(void)
{
	return sc_room_is_ours() ? wanted_pages : NUM_SUBTRANS_BUFFERS;
}

bool
sc_room_is_ours(void)
{
	return sc_subtrans_slru != NULL;
}

#endif							/* SC_HAS_SUBTRANS_SETTING */
