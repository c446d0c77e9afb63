/*-------------------------------------------------------------------------
 *
 * connect.h
 *	  The reporter's connection to the primary.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_STANDBY_CONNECT_H
#define SNAPCACHE_STANDBY_CONNECT_H

#include <netdb.h>

#include "libpq-fe.h"

/* Where the walreceiver is connected */
typedef struct Upstream
{
	int			receiver;		/* its pid, or zero if it is not streaming */
	char		host[NI_MAXHOST];
	int			port;
	NameData	slot;
} Upstream;

typedef struct Failure
{
	const char *detail;
	const char *hint;
} Failure;

extern Upstream sc_find_upstream(void);
extern PGconn *sc_connect_upstream(const Upstream *upstream, Failure *failure);
extern bool sc_wait_for_socket(PGconn *connection, int events, long timeout);

#endif							/* SNAPCACHE_STANDBY_CONNECT_H */
