/*-------------------------------------------------------------------------
 *
 * note.c
 *	  Telling standbys what a prune record removes.
 *
 * prune/removal_note.h has the format.  Versions are put into one group only if each passed
 * range would treat them alike.  So a standby finds unharmed whoever we have spared.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xloginsert.h"
#include "catalog/pg_control.h"
#include "storage/bufmgr.h"

#include "prune/removal_note.h"
#include "pruner/history.h"
#include "pruner/note.h"

StaticAssertDecl(MAX_NOTE_GROUPS > MAX_PASSED_RANGES, "a note needs a group on each side of each range");

static void
insert_note(RemovalNote *note, int ngroups, Relation relation, Buffer buffer)
{
	if (!RelationNeedsWAL(relation) || !XLogStandbyInfoActive())
		return;

	note->magic = NOTE_MAGIC;
	note->tablespace = sc_tablespace_of(sc_locator_of(relation));
	note->database = MyDatabaseId;
	note->filenode = sc_filenode_of(sc_locator_of(relation));
	note->block = BufferGetBlockNumber(buffer);
	note->relid = RelationGetRelid(relation);

	XLogBeginInsert();
	XLogRegisterData((char *) note, (int) (offsetof(RemovalNote, groups) + ngroups * sizeof(VersionGroup)));
	(void) XLogInsert(RM_XLOG_ID, XLOG_NOOP);
}

static inline bool
goes(const UpdatedVersion *version, uint64 cutoff)
{
	return cutoff == NO_CUTOFF ? version->goes_alone : version->updater < cutoff;
}

static int
group_of(const Survey *survey, uint64 inserter)
{
	int			group = 0;

	for (int i = 0; i < survey->nranges; i++)
		group += survey->ranges[i].xmax <= inserter;
	return group;
}

/*
 * For the record that will remove what is before the cutoff.
 *
 * Core also removes the predecessors in a HOT chain, whatever their updaters are.  Those
 * have committed earlier, so the newest updater before the cutoff stands in for them.
 */
void
sc_log_note(const Survey *survey, Relation relation, Buffer buffer,
			const UpdatedVersion *versions, int nversions, uint64 cutoff)
{
	UpdatedVersion bounds[MAX_NOTE_GROUPS];
	const UpdatedVersion *first = NULL;
	uint64		newest = 0;
	RemovalNote note;
	int			ngroups = 0;

	for (const UpdatedVersion *version = versions; version < versions + nversions; version++)
	{
		if (!goes(version, cutoff))
			continue;
		newest = Max(newest, version->updater);
		if (first == NULL || version->inserter < first->inserter)
			first = version;
	}
	if (first == NULL)
		return;

	memset(bounds, 0, (survey->nranges + 1) * sizeof(UpdatedVersion));
	for (const UpdatedVersion *version = versions; version < versions + nversions; version++)
	{
		UpdatedVersion *bound = &bounds[group_of(survey, version->inserter)];

		if (!goes(version, cutoff) && (cutoff == NO_CUTOFF || version->is_single))
			continue;
		bound->inserter = bound->updater == 0 ? version->inserter : Min(bound->inserter, version->inserter);
		bound->updater = Max(bound->updater, Min(version->updater, newest));
	}

	for (const UpdatedVersion *bound = bounds; bound <= bounds + survey->nranges; bound++)
	{
		VersionGroup *group = &note.groups[ngroups];

		if (bound->updater == 0)
			continue;
		group->committed_before = sc_committed_before(bound->updater, survey);
		group->inserter = (TransactionId) bound->inserter;
		group->updater = (TransactionId) bound->updater;
		ngroups++;
	}

	note.sample_inserter = (TransactionId) first->inserter;
	note.sample_updater = (TransactionId) first->updater;
	insert_note(&note, ngroups, relation, buffer);
}

/* Call this if no record may have followed, before the page is unlocked. */
void
sc_revoke_note(Relation relation, Buffer buffer)
{
	RemovalNote note = {0};

	insert_note(&note, 0, relation, buffer);
}
