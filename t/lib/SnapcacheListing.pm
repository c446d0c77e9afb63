# Questions about the list of tables to prune, and about the workers.

package SnapcacheListing;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use SnapcachePrune;
use SnapcacheTest;
use Test::More;

our @EXPORT = qw(STRICT listed reason_of errors_of reader_in catches_up is_pruned signal_pruners);

# Pruning does not get past this.
use constant STRICT => 'BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT';

sub listed
{
	my ($node, $database) = @_;

	return $node->safe_psql($database // 'postgres',
		q{SELECT string_agg(relation::text, ' ' ORDER BY relation::text COLLATE "C") FROM snapcache_pruning});
}

sub reason_of
{
	my ($node, $table, $database) = @_;

	return $node->safe_psql($database // 'postgres',
		"SELECT reason FROM snapcache_pruning WHERE relation = '$table'::regclass");
}

# What psql prints to stderr
sub errors_of
{
	my ($node, $sql, $database) = @_;

	return ($node->psql($database // 'postgres', $sql))[2];
}

# A session with a snapshot that pruning gets past
sub reader_in
{
	my ($node, $database) = @_;
	my $reader = $node->background_psql($database // 'postgres');

	$reader->set_query_timer_restart;
	$reader->query_safe(DUMP . 'SELECT');
	return $reader;
}

# One test: so many versions come to be removed.
sub catches_up
{
	my ($node, $table, $goal, $name, $database) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok(wait_until(sub { removed($node, $table, $database) >= $goal }), $name);
}

# One test: a table like hot_table()'s is pruned beside a new reader.
sub is_pruned
{
	my ($node, $table, $name, $database) = @_;
	my $reader = reader_in($node, $database);
	my $goal = removed($node, $table, $database) + 100;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	churn($node, $table, $database);
	catches_up($node, $table, $goal, "versions are removed $name", $database);
	$reader->quit;
	return;
}

# Takes "cancel" or "terminate", and waits until those workers have exited.
sub signal_pruners
{
	my ($node, $how) = @_;
	my $pids = $node->safe_psql('postgres',
		q{SELECT coalesce(array_agg(pid), '{}') FROM pg_stat_activity WHERE backend_type = 'snapcache pruner'});
	my $workers = "FROM pg_stat_activity WHERE pid = ANY ('$pids')";

	$node->safe_psql('postgres', "SELECT pg_${how}_backend(pid) $workers");
	wait_until(sub { $node->safe_psql('postgres', "SELECT count(*) $workers") == 0 });
	return;
}

1;
