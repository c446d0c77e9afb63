
# What cannot be resolved, or would not pay, is left as it is, and no statement
# does more than its share.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheResolve;
use SnapcacheTest;
use Test::More;

my $node = new_resolve_node('node');
my $count = 'SELECT count(*) FROM t';

sub prepare_overflow
{
	my ($gid) = @_;

	$node->safe_psql('postgres',
		'BEGIN;' . in_subxacts(70, 'INSERT INTO t VALUES (i)') . "PREPARE TRANSACTION '$gid'");
	return;
}

my $writer = open_writer($node, 70);
$writer->query_safe('SAVEPOINT s;' . in_subxacts(10_000, 'INSERT INTO t VALUES (i)'));
commit_something($node);
like(outcomes_of($node, sub { resolving($node, 'SELECT 1;' x 5) }), qr/too_many$/, 'too many subxids');
is(resolved_rows($node), '0, but unresolved', 'the snapshot stays as it is');
cmp_ok((subtrans_reads($node, RESOLVE . 'SELECT 1;' x 200))[0], '<', 100, 'and nothing more is read');

$writer->query_safe('ROLLBACK TO s');
catch_up($node);
is(resolving($node, 'SELECT test_snapshot_shape()'), '1 xids, 70 subxids', 'until they are rolled back');

$writer->query_safe(in_subxacts(10_000, 'INSERT INTO t VALUES (i)'));
commit_something($node);
like(outcomes_of($node, sub { resolving($node, 'SELECT 1;' x 5) }), qr/too_many$/, 'too many again');
prepare_overflow('old');
$writer->query_safe('ROLLBACK');
$writer->quit;
is(resolved_rows($node), 0, 'until that transaction has ended');

$node->safe_psql('postgres', 'SELECT test_waste_xids(1100000)');
prepare_overflow('young');
commit_something($node);
my ($reads) = subtrans_reads($node, RESOLVE . 'SELECT 1; RESET snapcache.resolve_overflow');
ok($reads > 1000 && $reads < 5000, 'one statement reads a part of a million xids') or diag $reads;

my $file = $node->data_dir . '/pg_subtrans/0000';
my $session = session($node);
$node->safe_psql('postgres', 'CHECKPOINT; SELECT test_waste_xids(100000)');
rename $file, "$file.away" or die "cannot rename $file: $!";
is(outcomes_of($node, sub { is($session->query_safe(RESOLVE . 'SELECT 1; SELECT 2; SELECT 3;'), "1\n2\n3", 'a read fails') }) =~ s/.* //r,
	'unresolved_failed', 'which only a counter shows');
rename "$file.away", $file or die "cannot rename $file: $!";
$session->quit;

cmp_ok(catch_up($node), '>', 100, 'later statements read the rest');
cmp_ok((subtrans_reads($node, RESOLVE . 'SELECT 1'))[0], '<', 100, 'a new session does not read it again');
is(resolved_rows($node), 0, 'the rows are hidden');

$node->safe_psql('postgres', q{COMMIT PREPARED 'old'});
is( resolving($node, 'SELECT count(*), test_snapshot_shape() FROM t'),
	'70|1 xids, 70 subxids',
	'xmin advances by a million');
$node->safe_psql('postgres', q{COMMIT PREPARED 'young'});

jump_to_wraparound($node, 150);
my @writers = map { open_writer($node, $_) } 70, 100, 5;
churn($node, 300);
is(resolved_rows($node), 140, 'subxids on both sides of a wraparound');
is(resolving($node, 'SELECT test_snapshot_shape()'), '3 xids, 175 subxids', 'are all listed');
$writers[1]->query_safe('COMMIT');
is(resolved_rows($node), 241, 'and commit');
$_->query_safe('COMMIT') for @writers[ 0, 2 ];
$_->quit for @writers;
is($node->safe_psql('postgres', $count), 318, 'no row was marked dead');

# With xmin held still, attempts come at about 0, 64, 192, 448, 960, 1984, 3008.
prepare_overflow('old');
$writer = open_writer($node, 10_000);
commit_something($node);
$session = session($node);
$session->query_safe(RESOLVE . 'DO $$ BEGIN FOR i IN 1..2100 LOOP PERFORM FROM u LIMIT 1; END LOOP; END $$');
$writer->query_safe('ROLLBACK');
my $passed_over = catch_up($node, $session);
cmp_ok($passed_over, '>', 500, 'attempts that keep failing become rare');
cmp_ok($passed_over, '<', 1100, 'but do not stop');
$_->quit for $writer, $session;

done_testing();
