/*-------------------------------------------------------------------------
 *
 * quote.h
 *	  Users' names in our messages.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_QUOTE_H
#define SNAPCACHE_QUOTE_H

extern char *sc_quote_name(const char *name);

#endif							/* SNAPCACHE_QUOTE_H */
