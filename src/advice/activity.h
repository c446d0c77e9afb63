/*-------------------------------------------------------------------------
 *
 * activity.h
 *	  Who holds how many subxids.
 *
 *-------------------------------------------------------------------------
 */
#ifndef SNAPCACHE_ACTIVITY_H
#define SNAPCACHE_ACTIVITY_H

/* A transaction that has an xid */
typedef struct Writer
{
	int			pid;			/* 0 if it is prepared */
	Oid			role;
	TransactionId xid;
	int			subxids;
	bool		overflowed;
	bool		counted;		/* if not, it may have more subxids */
} Writer;

extern Writer *sc_list_writers(int *count);
extern bool sc_may_see_role(Oid role);
extern bool sc_may_read_view(const char *view, Oid function);
extern char *sc_name_process(int pid);
extern bool sc_look_up_walsender(int pid, const char *names[3]);
extern bool sc_look_up_prepared(TransactionId xid, const char *names[3]);
extern int64 sc_count_subxids(void);
extern char *sc_describe_culprit(void);
extern char *sc_describe_overflow_counts(void);

#endif							/* SNAPCACHE_ACTIVITY_H */
