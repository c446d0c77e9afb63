# "make test" counts what ran, and takes no skipped suite for a pass.

use strict;
use warnings FATAL => 'all';

use Test::More;
use ToolsTest;

my $case = 0;

sub tally
{
	my ($output, @files) = @_;
	my $folder = "$dir/" . ++$case;

	put("$folder/output.log", $output);
	mkdir "$folder/tap";
	put("$folder/tap/t/$_.pl", $files[$_]) foreach 0 .. $#files;
	return must("$project/tools/tally", $folder);
}

my $good = "ok 1\nok 2\n1..2\n";

is(tally('', $good, $good), '4 0', 'passes are added up');
is(tally('', $good, "ok 1\nnot ok 2\n1..2\n"), '3 1', 'and failures');
is(tally('', "ok 1\nok 2 # skip\n1..2\n"), '1 0', 'a skipped test is no pass');
is(tally('', $good, "1..0 # SKIP no\n"), '2 1', 'a skipped file fails');
is(tally('', $good, "ok 1 # skip\n1..1\n"), '2 1', 'as does one of skipped tests');
is(tally('', $good, "ok 1\n"), '3 1', 'and one that died');
is(tally('', $good, ''), '2 1', 'even at once');
is(tally("TAP tests not enabled.\n"), '0 1', 'a suite that ran nothing fails');
is(tally("ok 1   - a  5 ms\nnot ok 2   - b  5 ms\n"), '1 1', "pg_regress of 18");
is(tally("test a   ... ok  5 ms\ntest b   ... FAILED  5 ms\n"), '1 1', 'and of 15');

done_testing();
