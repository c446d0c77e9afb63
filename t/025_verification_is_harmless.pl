
# Verification fails no query when pg_subtrans can't be read, checks serializable
# transactions too, and copes with more subxids than it cares to compare.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $node = new_node(
	'node',
	conf => q{
snapcache.verify_rate = 1
snapcache.subtrans_map_size = 0
max_prepared_transactions = 200
log_statement = none
});
load_test_module($node);
$node->safe_psql(
	'postgres', q{
	CREATE TABLE t (n int);
	CREATE TABLE doctors AS SELECT generate_series(1, 2) AS id, true AS on_call});

my $serializable = 'BEGIN ISOLATION LEVEL SERIALIZABLE';
my $watch = counter_session($node);
my $reader = session($node, "$serializable; SELECT; COMMIT");

for my $end ('COMMIT', 'ROLLBACK')
{
	my $before = counter($watch, 'verified');

	$reader->query_safe("$serializable; SELECT; $end;" x 10);
	cmp_ok(counter($watch, "verified - $before"),
		'>=', 10, "serializable transactions that $end are checked");
}

# The scan lists 720 unused subxids, and each would have to be looked up.
if (incremental())
{
	my $flush = 'SELECT pg_stat_force_next_flush()';
	my $work = q{verified,
		(SELECT blks_hit + blks_read FROM pg_stat_slru WHERE name ILIKE 'subtrans%')};
	my @wasters = map { session($node, 'SET snapcache.verify_rate = 0') } 1 .. 12;

	for my $waster (@wasters)
	{
		$waster->query_safe(
			'BEGIN; SAVEPOINT s; INSERT INTO t VALUES (0); SELECT test_waste_xids(60)');
		$watch->query_safe("SELECT pg_current_xact_id(); $flush");
		$waster->query_safe('ROLLBACK TO s');
	}

	my @before = split /\|/, counter($watch, $work);
	$reader->query_safe('SELECT;' x 20 . $flush);
	my @after = split /\|/, counter($watch, $work);
	my $lookups = ($after[1] - $before[1]) / ($after[0] - $before[0]);

	ok($lookups > 400 && $lookups < 600, 'a check looks up only so many xids')
	  or diag "it looked up $lookups";
	$_->query_safe('ROLLBACK') for @wasters;
	$_->quit for @wasters;
}

# The cached snapshot has subxids that the scan can't vouch for, which makes
# verification read pg_subtrans.  No row that is read has an xid in that file.
my $writer = open_writer($node, 60);
commit_something($node);
$node->safe_psql('postgres', 'SELECT pg_current_xact_id(), test_waste_xids(150000)');
commit_something($node);
my $pid = $reader->query_safe('SELECT pg_backend_pid()');
$writer->query_safe(in_subxacts(10, 'INSERT INTO t VALUES (i)'));
$watch->query_safe('CHECKPOINT');

my $file = $node->data_dir . '/pg_subtrans/0000';
rename $file, "$file.away" or die "could not rename $file: $!";

ok(!blocks_on($watch, $reader, $pid, 'SELECT;' x 100, 'SubtransSLRU'), 'a failed read leaves no lock held');
$reader->query_safe('');

sub errors_of
{
	my ($sql) = @_;

	return ($node->psql('postgres', $sql, timeout => $PostgreSQL::Test::Utils::timeout_default))[2];
}

my $before = counter($watch, 'verified');
is(errors_of('SELECT count(*) FROM doctors;' x 100), '', 'a failed read fails no query');
cmp_ok(counter($watch, "verified - $before"), '<', 90, 'the check is dropped');

# Only a session's first check reads: it goes on with the snapshot that core gave it.
is(join('', map { errors_of("$serializable; SELECT; ROLLBACK") } 1 .. 40),
	'', 'nor a rollback, for which a check was postponed');

my @doctors = map { $node->background_psql('postgres', on_error_stop => 0) } 1, 2;
my @outcomes;
for (1 .. 10)
{
	$_->query("$serializable; SELECT count(*) FROM doctors WHERE on_call") for @doctors;
	$doctors[$_]->query("UPDATE doctors SET on_call = false WHERE id = $_ + 1") for 0, 1;
	$_->query('COMMIT') for @doctors;
	push @outcomes,
	  join ' ', $watch->query_safe('SELECT count(*) FROM doctors WHERE on_call'),
	  map { $_->{stderr} =~ /ERROR: +(could not \w+)/g } @doctors;
	$_->{stderr} = '' for @doctors;
	$watch->query_safe('UPDATE doctors SET on_call = true');
}
is_deeply(\@outcomes, [ ('1 could not serialize') x 10 ], 'and lets no write skew through');

rename "$file.away", $file or die "could not rename $file: $!";
$_->quit for $writer, @doctors;

# 12,000 subxids
$node->safe_psql(
	'postgres',
	join '',
	map {
		    'SET snapcache.verify_rate = 0; BEGIN;'
		  . in_subxacts(60, 'INSERT INTO t VALUES (i)')
		  . "PREPARE TRANSACTION 'p$_'; SELECT pg_current_xact_id();"
	} 1 .. 200);
like($reader->query_safe('SELECT;' x 50 . 'SELECT test_snapshot_shape()'),
	qr/^200 xids, 12000 subxids/m, 'a long list of subxids');

# With the scan overflowed, a part of the list is checked against pg_subtrans.
$writer = open_writer($node, 70);
commit_something($node);
$reader->query_safe('SELECT;' x 50);
$writer->query_safe('ROLLBACK');
$writer->quit;
$reader->query_safe('SELECT');
served_cleanly($node);

sub damage
{
	my ($kind) = @_;

	$watch->query_safe(
		"SELECT test_damage('$kind', name, size) FROM pg_shmem_allocations
		 WHERE name = 'snapcache shared snapshot'");
	return;
}

damage('lost subxid');
$node->safe_psql('postgres', 'SELECT;' x 100);
like(
	slurp_file($node->logfile),
	qr/snapshot mismatch.*lacks a running.*One subxid in 2 was compared/s,
	'is compared in parts, and one that is missing is found');

# A serializable transaction does not get a wrong snapshot that is being checked.
for my $end ('COMMIT', 'ROLLBACK')
{
	$_->quit for $watch, $reader;
	$node->restart;
	$watch = counter_session($node);
	$reader = session($node);

	my $look = 'SELECT pg_snapshot_xmax(pg_current_snapshot())';
	my $builder = session($node);

	# Nor does a failure to log the mismatch spoil the transaction's end.
	$reader->query_safe(q{SELECT test_disturb_log('mismatch', 'error')});
	$reader->query_safe($look);
	my $right = $builder->query_safe("INSERT INTO t VALUES (0); $look");
	damage('xmax');
	is($reader->query_safe("$serializable; $look; $end"), $right, "$end: the snapshot is right");
	is(counter($watch, 'state, mismatches'), 'suspended|1', 'and the wrong one is reported');
	$builder->quit;
}
$_->quit for $watch, $reader;

done_testing();
