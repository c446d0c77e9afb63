# Build bench/module in the scratch folder.  It is never installed.
package Bench::Module;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use FindBin;

use Bench::Process qw(scratch_path run);
use Plumbing qw(slurp);

our @EXPORT_OK = qw(module_path declare_routines);

my $path;

# One binary, built against stock, serves every server.
sub module_path
{
	my ($opt) = @_;
	return $path //= do
	{
		my $folder = scratch_path('module');
		run([ 'cp', '-R', "$FindBin::RealBin/module", $folder ]);
		run([ 'make', '-C', $folder, "PG_CONFIG=$opt->{stock}/bin/pg_config" ],
			env => { MAKEFLAGS => '' });
		run([ 'chmod', '-R', 'a+rX', $folder ]);
		"$folder/snapcache_bench";
	};
}

sub declare_routines
{
	my ($opt, $session) = @_;
	my $quoted = module_path($opt) =~ s/'/''/gr;
	$session->query(slurp("$FindBin::RealBin/sql/module.sql") =~
		  s/'MODULE_PATHNAME'/'$quoted'/gr);
	return;
}

1;
