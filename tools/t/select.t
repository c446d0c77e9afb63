# tools/select-tests follows the "needs" lines, and rejects a faulty one.

use strict;
use warnings FATAL => 'all';

use File::Copy qw(cp);
use File::Temp qw(tempdir);
use FindBin;
use IPC::Run;
use Test::More;

use lib "$FindBin::Bin/..";
use Plumbing qw(spew);

# What it prints for a tree with these files, or its error.
sub selected
{
	my ($files, @options) = @_;
	my $root = tempdir(CLEANUP => 1);
	my ($out, $err);

	mkdir "$root/$_" for qw(t tools);
	cp("$FindBin::Bin/../select-tests", "$root/tools") or die "could not copy: $!";
	spew("$root/t/$_.pl", $files->{$_}) for keys %$files;
	IPC::Run::run([ $^X, "$root/tools/select-tests", @options ], \undef, \$out, \$err)
	  or return "failed: $err";
	return join ' ', $out =~ m{^t/(\w+)\.pl$}mg;
}

my %files = (
	alone => "\n# A test.\n#\n# needs: only-stock one-run\n\nuse strict;\n",
	new => "# needs: not-pg15\n",
	newer => "# needs: since-pg17\n",
	old => "# needs: pg15\n",
	plain => "# A test.\nuse strict;\n",
	race => "# needs: injection-points\n",
	twin => "# needs: stock\n");

is(selected(\%files), 'alone new newer old plain race twin', 'all, by default');
is(selected(\%files, qw(--pg 15)), 'alone old plain twin', 'those for 15');
is(selected(\%files, qw(--pg 18)), 'alone new newer plain race twin', 'those for 18');
is(selected(\%files, qw(--pg 16)), 'alone new plain twin', 'those for 16');
is(selected(\%files, qw(--without stock)), 'new newer old plain race', 'only-stock needs stock');
is(selected(\%files, qw(--with only-stock)), 'alone', 'those with a word');

like(selected({ a => "# needs: stok\n" }), qr/^failed: .*"stok" in t\/a.pl/, 'an unknown word');
like(selected(\%files, qw(--without stok)), qr/^failed: .*"stok"/, 'an unknown option');
like(selected({ a => "use strict;\n# needs: stock\n" }), qr/^failed: .*out of place/, 'a late line');
like(selected({ a => "# needs: pg15\n# needs: stock\n" }), qr/^failed: .*out of place/, 'a second line');

done_testing();
