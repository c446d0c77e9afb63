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
extern char *sc_readable_text(const char *text);
extern bool sc_is_printable(const char *string);
extern char *sc_quote_literal(const char *string);

#endif							/* SNAPCACHE_QUOTE_H */
