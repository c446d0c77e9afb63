
# The sampler credits a statement with its own rows, and with each just once.
#
# Every row of "items" is recent and every snapshot has overflowed, so a row
# that is read makes about one lookup in pg_subtrans.
#
# needs: only-stock one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheAdvice;
use SnapcacheStock;
use SnapcacheTest;
use Test::More;

my $node = new_stock_node('stock', conf => 'snapcache.strategy = incremental');

$node->safe_psql(
	'postgres', q{
	CREATE TABLE t (n int);
	CREATE TABLE items (id int);
	CREATE TABLE parts (id int) PARTITION BY HASH (id);
	SELECT format('CREATE TABLE part%s PARTITION OF parts
	               FOR VALUES WITH (MODULUS 128, REMAINDER %1$s)', g)
	FROM generate_series(0, 127) g \gexec
	CREATE FUNCTION inner_scan() RETURNS bigint VOLATILE LANGUAGE plpgsql
	AS 'BEGIN RETURN (SELECT count(*) FROM items); END'});

my $writer = open_writer($node, 100);
$node->safe_psql(
	'postgres', q{
	INSERT INTO items SELECT generate_series(1, 200);
	INSERT INTO parts SELECT generate_series(1, 1280);
	ANALYZE items, parts});

sub advice_on
{
	my ($count, $statement, $settings) = @_;

	return advice_after($node,
		($settings // '')
		  . "; DO \$\$ DECLARE c refcursor; r record; BEGIN FOR i IN 1..$count LOOP $statement; END LOOP; END \$\$"
	);
}

# A few of the statements counted are the test's own, and read no such rows.
sub lookups_within
{
	my ($advice, $low, $high, $name) = @_;
	my $lookups = $advice->{subtrans_lookups_per_statement} || 0;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	ok($lookups >= $low && $lookups <= $high, $name)
	  or diag explain $advice;
	return;
}

lookups_within(advice_on(1000, 'PERFORM count(*) FROM items'),
	170, 200, 'a scan, after others in its transaction');
lookups_within(
	advice_on(1000, 'PERFORM FROM items LIMIT 10'),
	8, 10, 'one that stops early');
lookups_within(
	advice_on(1000, 'PERFORM id FROM items UNION ALL TABLE items'),
	340, 400, 'two scans of one table');
lookups_within(
	advice_on(500, 'PERFORM count(*) FROM parts'),
	1000, 1400, 'more tables than the sampler keeps track of');

# Each of these statements reads all 200 rows.
lookups_within(
	advice_on(2000, 'PERFORM count(*), inner_scan() FROM items'),
	150, 200, 'a statement is not credited with the rows of a nested one');
lookups_within(
	advice_on(
		2000, 'OPEN c FOR TABLE items; FETCH c INTO r;
		PERFORM count(*) FROM items; MOVE FORWARD ALL IN c; CLOSE c'),
	150, 200,
	'nor a cursor with those read while it was open');

# Half of the pages have only old versions, which make two lookups each.
$node->safe_psql(
	'postgres', q{
	CREATE TABLE updated AS SELECT generate_series(1, 2000) id;
	UPDATE updated SET id = -id});
lookups_within(advice_on(1000, 'PERFORM count(*) FROM updated'),
	3000, 7000, 'pages without a live row are not charged to each row');

my $advice =
  advice_on(1000, 'PERFORM count(*) FROM items', 'SET track_counts = off');
lookups_within($advice, 0, 0, 'no rows are counted without track_counts');
like($advice->{reason}, qr/because track_counts is off/, 'and it says so');

$writer->quit;

done_testing();
