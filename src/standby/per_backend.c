/*-------------------------------------------------------------------------
 *
 * per_backend.c
 *	  Shared memory that only a standby needs.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <unistd.h>

#include "access/xlog.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "standby/per_backend.h"
#include "state.h"

bool		sc_may_be_standby = false;

/* Called when the library is preloaded, which is in the data directory */
void
sc_detect_standby(void)
{
	sc_may_be_standby = access(STANDBY_SIGNAL_FILE, F_OK) == 0 || access(RECOVERY_SIGNAL_FILE, F_OK) == 0;
}

/* Takes the size of one element. */
void
sc_request_per_backend(Size size)
{
	RequestAddinShmemSpace(add_size(2 * (Size) PG_CACHE_LINE_SIZE, sc_may_be_standby ? mul_size(MaxBackends, size) : 0));
}

/*
 * An array of zeroes, or NULL on a primary.  With EXEC_BACKEND a child may not find the
 * file that the postmaster has found, so it goes by the address that that has left.
 */
void *
sc_init_per_backend(const char *name, Size size, bool *found)
{
	void	  **array = ShmemInitStruct(name, sizeof(void *), found);

	if (!*found)
		*array = sc_may_be_standby ? memset(ShmemAlloc(MaxBackends * size), 0, MaxBackends * size) : NULL;
	sc_may_be_standby = *array != NULL;
	return *array;
}
