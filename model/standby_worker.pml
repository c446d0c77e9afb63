/*
 * The primary's worker in standby_replay.pml, which has the terms and the variables.
 */

/* sc_limit_after().  The writer is passed if it was running in the last round. */
#define limit_after(round) (last_round < writer_end -> xmax_at(round) : xmin_at(round))

/* survey_report(), or the feedback alone.  This yields the versions that stay. */
inline survey_standby()
{
	kept = (has_report -> 0 : ~below(core_horizon) & NONE);
	for (each : 0 .. 2) {
		from = (each == 2 && in_use(FUTURE_FLOOR) -> core_horizon : report[each].xmin);
		for (other : 0 .. report[each].newer_than) {
			from = (rounds & bit_of(other) && limit_after(other) > from -> limit_after(other) : from)
		}
		for (other : 0 .. UPDATES) {
			kept = kept | (has_report && other >= from && inserter_of(other) < report[each].xmax) << other
		}
		ranges = ranges | (has_report && report[each].xmax != NONE -> bit_of(report[each].xmax) : 0)
	}
	skip
}

/* sc_log_note() and take_note(), for the versions in "record" */
inline log_note()
{
	forget_note();
	from = 0;
	for (each : 0 .. UPDATES) {
		from = from + (each > 1 && ranges & bit_of(inserter_of(each)) && in_use(NOTE_GROUPS));
		if
		:: record & bit_of(each) ->
			note[from].inserter = min(note[from].inserter, inserter_of(each));
			note[from].updater = each;
			note[from].committed_before = NONE;
			for (other : 0 .. last_round) {
				date = (rounds & bit_of(other) && each < limit_after(other) -> other : NONE);
				note[from].committed_before = min(note[from].committed_before, date)
			}
		:: else
		fi
	}
	ranges = 0
}

/* One page, after any past rounds.  The versions that go are left in "record". */
inline prune()
{
#ifdef TRUE_REPORT
	select(rounds : bit_of(lsn) .. below(lsn + 1));
	last_round = lsn;
	d_step { survey_standby() }
#else
	select(last_round : 1 .. lsn);
	rounds = below(last_round + 1);	/* which dates each group the earliest */
	kept = dead;
	do							/* any proper subset */
	:: kept != 0 -> kept = (kept - 1) & dead
	:: kept != dead -> break
	od;
	if							/* the only xmax that can divide them */
	:: dead & ~kept & bit_of(2) && (dead & ~kept) != bit_of(2) -> ranges = bit_of(1)
	:: skip
	fi;
#endif
	record = dead & ~kept & below(limit_after(last_round));
	record = (last_round < writer_end && writer_end <= lsn && in_use(WRITER_CHECK) -> 0 : record);
	kept = dead & ~record;
	if
	:: d_step { log_note() }	/* sc_remove_singles() */
	:: d_step { record = record & ((kept & -kept) - 1); log_note() }
		if						/* sc_remove_before(), which also goes by core's horizon */
		:: dead & ~record & below(core_horizon) -> record = record | dead & below(core_horizon)
		:: skip
		:: !IS_TRUE && in_use(REVOCATION) -> d_step { record = 0; forget_note() }	/* it fails */
		:: !IS_TRUE && !in_use(REVOCATION) -> record = 0
		fi
	fi;
	if							/* a crash may lose the record */
	:: !IS_TRUE && in_use(CRASH_CLEARS) -> d_step { record = 0; forget_note() }
	:: !IS_TRUE && !in_use(CRASH_CLEARS) -> record = 0
	:: skip
	fi
}
