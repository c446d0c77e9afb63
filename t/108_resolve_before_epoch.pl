# pg_resetwal -x can take the next xid past a wraparound and leave the epoch at
# 0.  A prepared transaction is then older than the first 64-bit xid.  From 17
# on, core itself asserts that there is no such transaction.
#
# needs: only-stock one-run before-pg17

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $node = new_resolve_node('node');

jump_to_wraparound($node, 150);
$node->safe_psql('postgres', q{BEGIN; INSERT INTO u VALUES (1); PREPARE TRANSACTION 'old'});
$node->stop;
append_to_file($node->data_dir . '/pg_xact/0000', "\0" x 8192);
system_or_bail($node->installed_command('pg_resetwal'), '-x', 100, $node->data_dir);
$node->start;
is( $node->safe_psql(
		'postgres', q{
		SELECT next_xid, transaction::text::bigint > 4e9
		FROM pg_control_checkpoint(), pg_prepared_xacts}),
	'0:100|t',
	'the oldest xid is from before epoch 0');

my $writer = open_writer($node, 70);
commit_something($node);
is(resolving($node, 'SELECT test_snapshot_shape()'), '2 xids, 70 subxids', 'the subxids are listed');
is(resolved_rows($node), 0, 'their rows are hidden');
is($writer->query_safe('COMMIT; SELECT count(*) FROM t'), 71, 'and none was marked dead');
$writer->quit;

done_testing();
