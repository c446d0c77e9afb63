
# Pruning with slots, several standbys, a cascade, a delay and remote_apply, and after a
# switch of roles with pg_rewind.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcachePrune;
use SnapcacheStandby;
use SnapcacheTest;
use Test::More;

my $node = new_prune_node('node', conf => "wal_level = logical\nwal_keep_size = 256MB");
my $table = hot_table($node, 'hot');

sub configure
{
	my ($server, $conf) = @_;

	$server->append_conf('postgresql.conf', $conf);
	$server->reload;
	return;
}

sub wait_for_feedback
{
	my ($server, $count) = @_;

	$server->poll_query_until('postgres',
		"SELECT (SELECT count(backend_xmin) FROM pg_stat_replication) + (SELECT count(xmin) FROM pg_replication_slots WHERE active) = $count")
	  or die 'no feedback';
	return;
}

# One test of the primary, and one of a dump on each of these.
sub dumps_are_passed
{
	my ($name, @standbys) = @_;
	my @readers;

	for my $standby (@standbys)
	{
		$node->safe_psql('postgres', 'UPDATE hot SET n = n + 1');
		push @readers, [ $standby, remote_session($node, $standby, DUMP . 'SELECT'), LOOK, $node->safe_psql('postgres', LOOK) ];
	}
	is_pruned($node, $table, $name);
	keeps_rows($node, @$_, 'the dump on ' . $_->[0]->name) for @readers;
	return;
}

$node->safe_psql('postgres', q{SELECT pg_create_physical_replication_slot('first')});
my $first = reporting_standby($node, 'first', FEEDBACK . 'primary_slot_name = first');
my $twin = "primary_slot_name = ''\nprimary_conninfo = 'host=" . $node->host . ' port=' . $node->port . " application_name=twin'\n";
my $second = reporting_standby($node, 'second', FEEDBACK . $twin);
$first->safe_psql('postgres', q{SELECT pg_create_physical_replication_slot('below')});
my $third = reporting_standby($first, 'third', FEEDBACK . 'primary_slot_name = below');
wait_for_feedback($node, 2);
wait_for_feedback($first, 1);
dumps_are_passed('a standby with a slot, one without and a cascade', $first, $second, $third);

configure($node, "synchronous_standby_names = first\nsynchronous_commit = remote_apply");
dumps_are_passed('with remote_apply, a dump', $first);
configure($node, "synchronous_standby_names = ''\nsynchronous_commit = off");
is_pruned($node, $table, 'with synchronous_commit off, the feedback');
configure($node, 'synchronous_commit = on');

my $reader = remote_session($node, $third, DUMP . 'SELECT snapcache_reset()');
is_kept($node, $table, qr/C function/, 'a query at the end of the cascade');
ok($node->poll_query_until('postgres', q{SELECT standby_name = 'third' FROM snapcache_holders WHERE NOT pruning_passes}),
	'the primary names its standby');
$reader->quit;

# A slot that was forgotten on a standby
$third->stop;
is_kept($node, $table, qr/slot is not in use/, 'a slot on a standby');
ok( $node->poll_query_until(
		'postgres', q{SELECT (standby_name, standby_slot) = ('first', 'below') AND command ~ 'drop_replication_slot'
			FROM snapcache_holders WHERE NOT pruning_passes}),
	'the primary names it');
configure($node, 'snapcache.prune_inactive_slot_age = 1h');
is_kept($node, $table, qr/slot is not in use/, 'before its time, it');
configure($node, 'snapcache.prune_inactive_slot_age = 1s');
is_pruned($node, $table, "by the primary's setting, it");

$first->stop;
is_pruned($node, $table, "so, the primary's own slot");
configure($node, 'snapcache.prune_inactive_slot_age = -1');
is_kept($node, $table, qr/slot is not in use.*prune_inactive_slot_age/, 'by default, it');
$first->start;
$first->safe_psql('postgres', q{SELECT pg_drop_replication_slot('below')});

# Nothing tells these two apart.
$third->append_conf('postgresql.conf', $twin . "shared_preload_libraries = ''");
$third->start;
wait_for_feedback($node, 3);
$reader = remote_session($node, $third, DUMP . 'SELECT');
my $expected = $node->safe_psql('postgres', LOOK);
is_kept($node, $table, qr/does not report/, 'a stock standby that looks like one which reports');
keeps_rows($node, $third, $reader, LOOK, $expected, 'its query');
$third->append_conf('postgresql.conf', "shared_preload_libraries = 'snapcache'");
$third->restart;
dumps_are_passed('when both report, each', $second, $third);
$third->stop;

configure($second, 'recovery_min_apply_delay = 1h');
is_kept($node, $table, qr/behind with its replay/, 'a delayed standby with feedback');
configure($second, 'hot_standby_feedback = off');
my $writer = session($node, 'BEGIN; SELECT pg_current_xact_id()');
is_pruned($node, $table, 'beside one without, a writer');
$writer->quit;
$second->stop;

# Without a slot above it, a logical slot's catalog_xmin becomes the feedback's xmin.
if ($node->pg_version >= 16)
{
	configure($first, "primary_slot_name = ''");
	$node->poll_query_until('postgres', 'SELECT NOT active FROM pg_replication_slots') or die 'the slot stays in use';
	$node->safe_psql('postgres', q{SELECT pg_drop_replication_slot('first')});
	wait_for_feedback($node, 1);

	my $decoder = session($first);
	send_query($decoder, q{SELECT FROM pg_create_logical_replication_slot('changes', 'pgoutput')});
	wait_until(
		sub {
			$node->safe_psql('postgres', 'SELECT pg_log_standby_snapshot()');
			$first->safe_psql('postgres', 'SELECT count(confirmed_flush_lsn) FROM pg_replication_slots');
		});
	$decoder->quit;
	dumps_are_passed('a logical slot on a standby', $first);
	is($first->safe_psql('postgres', 'SELECT conflicting FROM pg_replication_slots'), 'f', 'which stays valid');
	$first->safe_psql('postgres', q{SELECT pg_drop_replication_slot('changes')});
}

# The old primary goes on pruning after the promotion, and is rewound.
replayed($node, $first);
$first->promote;
$reader = session($node, DUMP . 'SELECT');
$node->poll_query_until('postgres', 'SELECT count(*) = 0 FROM pg_stat_replication') or die 'still connected';
$node->safe_psql('postgres', 'SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots');
is_pruned($node, $table, 'on the old primary, a dump');
$reader->quit;
$node->stop;
$first->safe_psql('postgres', 'CHECKPOINT');
command_ok([ $node->installed_command('pg_rewind'), '-D', $node->data_dir, '--source-server', $first->connstr('postgres') ],
	'pg_rewind reads its WAL');
$node->append_conf('postgresql.conf', 'port = ' . $node->port . "\nprimary_slot_name = ''");
$node->enable_streaming($first);
$node->start;
($node, $first) = ($first, $node);
wait_for_feedback($node, 1);
dumps_are_passed('with the roles switched, a dump', $first);

done_testing();
