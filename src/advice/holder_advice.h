/*-------------------------------------------------------------------------
 *
 * holder_advice.h
 *	  What users are told of holders, and of the tables that they slow.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_HOLDER_ADVICE_H
#define SNAPCACHE_HOLDER_ADVICE_H

#include "hold/verdict.h"

extern bool sc_may_see_holder(const Holder *holder);
extern bool sc_may_see_holder_state(const Holder *holder);
extern bool sc_may_see_table_statistics(void);
extern bool sc_may_see_verdict(const Holder *holder);
extern const Culprit *sc_visible_culprit(const Holder *holder, const Conditions *conditions);
extern char *sc_advise_on_holders(void);

#endif							/* SNAPCACHE_HOLDER_ADVICE_H */
