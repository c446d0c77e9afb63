/*-------------------------------------------------------------------------
 *
 * prune_property.c
 *	  The pruning cutoff against brute force, under random histories.
 *
 * Transactions insert and update rows of one page, under savepoints too.  Readers
 * keep their snapshots as plain sets of what had committed.  Surveys are made as
 * docs/internals/pruning-design.md says, and are used long after, while transactions commit.
 * The page is then pruned as core would.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "fmgr.h"

#include "pruner/cutoff.h"

/* A copy of the library's code, in which ranges must be merged sooner */
#undef MAX_PASSED_RANGES
#define MAX_PASSED_RANGES 3
#undef MAX_PASSED_HOLDS
#define MAX_PASSED_HOLDS 1
#include "pruner/cutoff.c"		/* NOLINT(bugprone-suspicious-include) */

#define NUM_XIDS		250
#define NUM_ROWS		3
#define COLD_ROW		2		/* its updates are never HOT */
#define NUM_WRITERS		4
#define NUM_READERS		8
#define NO_XID			(-1)

typedef enum Fate
{
	RUNNING,
	COMMITTED,
	ABORTED,
} Fate;

/* Xids are numbered from 0.  A subxid has the fate of its parent. */
typedef struct Version
{
	int			row;
	int			inserter;		/* NO_XID if frozen */
	int			updater;
	bool		removed;
} Version;

typedef struct Reader
{
	bool		is_open;
	bool		is_passable;
	int			xmin;
	int			xmax;
	bool		committed[NUM_XIDS];
	bool		running[NUM_XIDS];	/* top-level xids only */
} Reader;

typedef struct History
{
	pg_prng_state random;
	uint64		first_xid;
	int			nxids;
	int			xmax;
	int			top[NUM_XIDS];
	Fate		fate[NUM_XIDS];
	int			writers[NUM_WRITERS];
	int			nversions;
	Version		versions[NUM_ROWS + NUM_XIDS];
	int			nreaders;
	Reader		readers[NUM_READERS];
	Survey		survey;
	int64		beyond_stock;	/* versions removed that stock would have kept */
} History;

static History history;

PG_FUNCTION_INFO_V1(test_prune_cutoffs);

static int
random_below(int bound)
{
	return (int) pg_prng_uint64_range(&history.random, 0, bound - 1);
}

static Fate
fate_of(int xid)
{
	return history.fate[history.top[xid]];
}

/* The three special xids are skipped. */
static uint64
full_xid(int xid)
{
	uint64		full = history.first_xid + xid;

	return full >> 32 == history.first_xid >> 32 ? full : full + FirstNormalTransactionId;
}

/* As it would be read from a page */
static uint64
stored_xid(int xid)
{
	return sc_widen_xid(history.survey.limit, xid == NO_XID ? FrozenTransactionId : (TransactionId) full_xid(xid));
}

static bool
has_committed(TransactionId xid)
{
	for (int i = 0; i < history.nxids; i++)
	{
		if ((TransactionId) full_xid(i) == xid)
			return fate_of(i) == COMMITTED;
	}
	return false;
}

static int
new_xid(int top)
{
	history.top[history.nxids] = top == NO_XID ? history.nxids : top;
	return history.nxids++;
}

static void
end_writer(int *writer, Fate fate)
{
	if (*writer == NO_XID)
		return;

	history.fate[*writer] = fate;
	for (int i = 0; i < history.nxids; i++)
	{
		if (history.top[i] == *writer)
			history.xmax = Max(history.xmax, i + 1);
	}
	*writer = NO_XID;
}

static bool
is_updated(const Version *version)
{
	return version->updater != NO_XID && fate_of(version->updater) != ABORTED;
}

static bool
is_aborted(const Version *version)
{
	return version->inserter != NO_XID && fate_of(version->inserter) == ABORTED;
}

static void
add_version(int row, int inserter)
{
	Version		version = {.row = row,.inserter = inserter,.updater = NO_XID};

	history.versions[history.nversions++] = version;
}

static void
update_row(int writer, int row)
{
	Version    *latest = &history.versions[history.nversions - 1];
	int			xid;

	while (latest->row != row || is_aborted(latest))
		latest--;
	if (latest->inserter != NO_XID && fate_of(latest->inserter) == RUNNING &&
		history.top[latest->inserter] != writer)
		return;

	xid = random_below(2) == 0 ? writer : new_xid(writer);
	latest->updater = xid;
	add_version(row, xid);
}

static void
take_snapshot(Reader *reader)
{
	memset(reader, 0, sizeof(Reader));
	reader->is_open = true;
	reader->xmin = reader->xmax = history.xmax;
	for (int i = history.xmax - 1; i >= 0; i--)
	{
		reader->committed[i] = fate_of(i) == COMMITTED;
		reader->running[i] = fate_of(i) == RUNNING && history.top[i] == i;
		if (reader->running[i])
			reader->xmin = i;
	}
}

static void
lower_limit(const Reader *reader, const bool *is_passed_writer)
{
	int			xid = 0;

	while (xid < reader->xmax && (!reader->running[xid] || is_passed_writer[xid]))
		xid++;
	history.survey.limit = Min(history.survey.limit, full_xid(xid));
}

static void
make_survey(void)
{
	Survey	   *survey = &history.survey;
	bool		is_passed_writer[NUM_XIDS] = {0};
	Reader		present;

	memset(survey, 0, sizeof(Survey));
	survey->limit = PG_UINT64_MAX;
	take_snapshot(&present);
	for (int i = 0; i < present.xmax; i++)
	{
		is_passed_writer[i] = present.running[i] && random_below(4) > 0;
		if (is_passed_writer[i])
			survey->writers[survey->nwriters++] = full_xid(i);
	}
	lower_limit(&present, is_passed_writer);

	for (const Reader *reader = history.readers; reader < history.readers + history.nreaders; reader++)
	{
		PassedRange range = {.xmin = full_xid(reader->xmin),.xmax = full_xid(reader->xmax)};
		PassedHold	hold = {.tables.reason = HOLD_MAY_LOCK_KEYS,.xmin = range.xmin};

		if (reader->is_open && reader->is_passable)
			sc_add_range(survey, &range);
		else if (reader->is_open && random_below(2) == 0)
			sc_add_hold(survey, &hold);
		else if (reader->is_open)
			lower_limit(reader, is_passed_writer);
	}
}

static void
check_removal(const Version *version)
{
	bool		stock_would_keep = false;

	for (const Reader *reader = history.readers; reader < history.readers + history.nreaders; reader++)
	{
		if (!reader->is_open)
			continue;
		stock_would_keep |= version->updater >= reader->xmin;
		if (reader->committed[version->updater])
			continue;

		if (!reader->is_passable)
			elog(ERROR, "a version was removed through which a chain may be followed");
		if (version->inserter == NO_XID || reader->committed[version->inserter])
			elog(ERROR, "a version was removed that a snapshot sees");
	}
	history.beyond_stock += stock_would_keep;
}

static void
prune_page(void)
{
	TableTraits table = {.referenced = true};
	Blocker		of_table = sc_table_blocker(&history.survey, &table);
	UpdatedVersion updated[lengthof(history.versions)];
	Version    *described[lengthof(history.versions)];
	bool		chain_goes[NUM_ROWS] = {0};
	int			count = 0;
	PageCutoff	page;

	for (Version *version = history.versions; version < history.versions + history.nversions; version++)
	{
		if (version->removed || !is_updated(version))
			continue;
		described[count] = version;
		updated[count].is_single = version->row == COLD_ROW;
		updated[count].inserter = stored_xid(version->inserter);
		updated[count].updater = stored_xid(version->updater);
		updated[count++].committed = fate_of(version->updater) == COMMITTED;
	}
	page = sc_page_cutoff(&history.survey, &of_table, updated, count, has_committed);

	for (int i = 0; i < count; i++)
	{
		if (updated[i].goes_alone)
		{
			check_removal(described[i]);
			described[i]->removed = true;
		}
	}

	/*
	 * Core looks at the updaters again, and so may find that one has
	 * committed.
	 */
	if (random_below(4) == 0)
		end_writer(&history.writers[random_below(NUM_WRITERS)], COMMITTED);

	/* With a version go all that are before it in its chain. */
	for (int i = history.nversions - 1; i >= 0; i--)
	{
		Version    *version = &history.versions[i];

		if (version->removed || !is_updated(version))
			continue;
		chain_goes[COLD_ROW] = false;
		chain_goes[version->row] |= fate_of(version->updater) == COMMITTED &&
			TransactionIdPrecedes((TransactionId) full_xid(version->updater), (TransactionId) page.cutoff);
		if (chain_goes[version->row])
		{
			check_removal(version);
			version->removed = true;
		}
	}
}

/* Updates that have moved to other pages leave gaps in what this one has. */
static void
move_away(void)
{
	Version    *version = &history.versions[random_below(history.nversions)];

	version->removed |= is_updated(version) && fate_of(version->updater) == COMMITTED;
}

static void
take_step(void)
{
	int			choice = random_below(100);
	int			number = random_below(NUM_WRITERS);
	int		   *writer = &history.writers[number];
	Reader	   *reader = &history.readers[random_below(history.nreaders)];

	if (choice < 30 && *writer == NO_XID)
		*writer = new_xid(NO_XID);
	else if (choice < 30)
		update_row(*writer, number == 0 ? 0 : random_below(NUM_ROWS));
	else if (choice < 50 && (number > 0 || random_below(8) == 0))
		end_writer(writer, random_below(8) > 0 ? COMMITTED : ABORTED);
	else if (choice >= 50 && choice < 50 + history.nreaders)
	{
		take_snapshot(reader);
		reader->is_passable = random_below(4 * history.nreaders) > 0;
	}
	else if (choice == 70)
		reader->is_open = false;
	else if (choice > 70 && choice < 80)
		move_away();
	else if (choice >= 80 && choice < 88)
		make_survey();
	else if (choice >= 88)
		prune_page();
}

/*
 * Run so many histories from a seed, half of them across a wraparound.  Returns
 * how many versions were removed that PostgreSQL alone would have kept.
 */
Datum
test_prune_cutoffs(PG_FUNCTION_ARGS)
{
	int64		beyond_stock = 0;

	for (int run = 0; run < PG_GETARG_INT32(1); run++)
	{
		memset(&history, 0, sizeof(history));
		pg_prng_seed(&history.random, (uint64) PG_GETARG_INT32(0) << 32 | run);
		history.first_xid = (UINT64CONST(2) << 32) - 1 - random_below(2 * NUM_XIDS);
		history.nreaders = 1 + random_below(NUM_READERS);
		for (int i = 0; i < NUM_WRITERS; i++)
			history.writers[i] = NO_XID;
		for (int i = 0; i < NUM_ROWS; i++)
			add_version(i, NO_XID);
		make_survey();

		while (history.nxids < NUM_XIDS - 1 && history.nversions < lengthof(history.versions))
			take_step();
		beyond_stock += history.beyond_stock;
	}
	PG_RETURN_INT64(beyond_stock);
}
