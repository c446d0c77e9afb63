
# Other extensions cannot tell that a statement is being sampled, whichever of
# us is loaded first.  Nor does a sample that fails take the statement with it.
#
# needs: stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $witness = witness_path();

# So many statements after a reset make some fifty samples.
my $count = 500;

# What the witness has logged since an offset, in the words after the verb
sub testimony
{
	my ($node, $offset, $verb) = @_;
	my %said = map { $_ => 1 }
	  slurp_file($node->logfile, $offset) =~ /the witness $verb (.*)/g;

	return [ sort keys %said ];
}

sub preload
{
	my ($node, $libraries) = @_;

	$node->append_conf('postgresql.conf',
		"shared_preload_libraries = '$libraries'");
	$node->restart;
	return;
}

sub check_witness
{
	my ($node, $name) = @_;
	my $writer = open_writer($node, 100);

	$node->safe_psql('postgres', 'UPDATE items SET v = v + 1');

	my $offset = -s $node->logfile;
	my $advice = advice_after($node, "SELECT mixed($count)");
	cmp_ok($advice->{samples}, '>=', 2, "$name: a backend is sampled");

	# The leader runs too few statements to have this many samples of its own.
	my $parallel = $node->pg_version >= 16 ? 'debug_parallel_query' : 'force_parallel_mode';
	$advice = advice_after($node,
		"SET $parallel = on; SELECT plain($count);"
		  . 'SELECT count(*) FROM items;' x 10);
	cmp_ok($advice->{samples}, '>=', 20, "$name: so is a worker");

	is_deeply(
		testimony($node, $offset, 'looked in'),
		[
			'ExecutorEnd', 'ExecutorEnd of a worker',
			'ExecutorStart', 'ExecutorStart of a worker',
			'a custom scan', 'a foreign scan'
		],
		"$name: the witness has looked everywhere");
	is(join(', ', @{ testimony($node, $offset, 'saw') }),
		'', "$name: and has seen nothing");

	# With assertions, core draws a number when it fills a catalog cache.
	$node->safe_psql('postgres', 'SELECT snapcache_reset()');
	my ($before, $after) = split /\|\|/,
	  $node->safe_psql('postgres',
		"SELECT witness_prng(), plain($count), witness_prng() FROM plain(10)");
	is($after, $before, "$name: the server's random numbers are left alone");

	$writer->quit;
	return;
}

# Both rows of "pair" are on one page, but only the second is recent enough to
# be looked up, and its page of pg_subtrans is gone.
sub check_unreadable_subtrans
{
	my ($node, $name) = @_;

	$node->safe_psql('postgres',
		'CREATE TABLE pair (id int PRIMARY KEY); INSERT INTO pair VALUES (1)');
	my $writer = open_writer($node, 100);
	$node->safe_psql(
		'postgres', q{
		INSERT INTO pair VALUES (2);
		SELECT test_waste_xids(200000);
		CHECKPOINT});
	commit_something($node);

	my $segment = $node->data_dir . '/pg_subtrans/0000';
	rename $segment, "$segment.away" or die "could not rename $segment: $!";

	my $settings = 'SET enable_seqscan = off; SET enable_bitmapscan = off;';
	like(
		(   $node->psql(
				'postgres',
				"$settings SET snapcache.enabled = off; SELECT FROM pair WHERE id = 2"
			))[2],
		qr/could not access status of transaction/,
		"$name: a row's xid cannot be looked up");

	my $offset = -s $node->logfile;
	$node->safe_psql('postgres', 'SELECT snapcache_reset()');
	is( (   $node->psql(
				'postgres', "$settings
				DO \$\$ BEGIN FOR i IN 1..$count LOOP
					PERFORM FROM pair WHERE id = 1; ASSERT found;
				END LOOP; END \$\$"))[2],
		'',
		"$name: which does not fail a read of its neighbour");
	is(join(', ', @{ testimony($node, $offset, 'saw') }),
		'', "$name: or show to the witness");

	rename "$segment.away", $segment or die "could not restore $segment: $!";
	$writer->quit;
	return;
}

# With instrumentation, a hash join keeps figures that auto_explain shows.
sub check_auto_explain
{
	my ($node, $name) = @_;
	my $offset = -s $node->logfile;
	my $advice = advice_after(
		$node, "
		LOAD 'auto_explain';
		SET auto_explain.log_min_duration = 0;
		SET auto_explain.log_nested_statements = on;
		DO \$\$ BEGIN FOR i IN 1..$count LOOP
			PERFORM FROM generate_series(1, 9) a FULL JOIN generate_series(1, 9) b ON a = b;
		END LOOP; END \$\$");
	my $log = slurp_file($node->logfile, $offset);

	ok($advice->{samples} >= 2 && $log =~ /Hash Full Join/,
		"$name: sampled plans are logged");
	is(scalar(() = $log =~ /Buckets:/g), 0, "$name: as a stock server logs them");
	return;
}

for my $server ([ 'stock', \&new_stock_node ], [ 'patched', \&new_node ])
{
	my ($name, $new) = @$server;
	my $node = $new->(
		$name, conf => "snapcache.strategy = incremental
		snapcache.verify_rate = 0");

	$node->append_conf('postgresql.conf',
		$node->pg_version >= 17
		? 'subtransaction_buffers = 16'
		: 'old_snapshot_threshold = 60');
	create_items($node);
	load_test_module($node);
	$node->safe_psql(
		'postgres', qq{
		CREATE FUNCTION witness_prng() RETURNS bigint AS '$witness' LANGUAGE C;
		CREATE FUNCTION witness_fdw() RETURNS fdw_handler AS '$witness' LANGUAGE C;
		CREATE FOREIGN DATA WRAPPER witness HANDLER witness_fdw;
		CREATE SERVER witness FOREIGN DATA WRAPPER witness;
		CREATE FOREIGN TABLE remote (v int) SERVER witness;
		CREATE TABLE custom (v int);
		CREATE FUNCTION mixed(n int) RETURNS void LANGUAGE plpgsql AS \$\$
		BEGIN FOR i IN 1..n LOOP
			PERFORM v FROM items WHERE id = 1 UNION ALL TABLE custom UNION ALL TABLE remote;
		END LOOP; END \$\$;
		CREATE FUNCTION plain(n int) RETURNS void STABLE PARALLEL SAFE LANGUAGE plpgsql AS \$\$
		BEGIN FOR i IN 1..n LOOP PERFORM v FROM items WHERE id = 1; END LOOP; END \$\$});

	check_auto_explain($node, $name);
	preload($node, "snapcache, $witness");
	check_witness($node, "$name, witness last");
	preload($node, "$witness, snapcache");
	check_witness($node, "$name, witness first");
	check_unreadable_subtrans($node, $name);

	$node->append_conf('postgresql.conf', 'snapcache.sample = off');
	$node->reload;
	$node->poll_query_until('postgres', 'SHOW snapcache.sample', 'off')
	  or die 'the setting was not reloaded';
	my $advice = advice_after($node, "SELECT plain($count)");
	is_deeply(
		[ @$advice{qw(samples worthwhile reason)} ],
		[ 0, '', 'No statements are being sampled, because snapcache.sample is off.' ],
		"$name: sampling can be switched off");
	cmp_ok(
		advice_after($node, "SET snapcache.sample = on; SELECT plain($count)")->{samples},
		'>=', 2, "$name: and on again by a superuser");
	like(
		($node->psql('postgres', 'SET ROLE pg_monitor; SET snapcache.sample = on'))[2],
		qr/permission denied/, "$name: but not by others");

	$node->stop;
}

done_testing();
