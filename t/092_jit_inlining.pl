# JIT copies no SQL function into a query.  A copy could not reach the library's
# other symbols, which are hidden from PostgreSQL 16 on.
#
# Whether LLVM makes use of a copy depends on its version and on the processor,
# so this looks at the code that it is given.
#
# needs: jit one-run

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SnapcacheTest;
use Test::More;

my $node = new_node('node');
my $force = join '', 'SET jit = on; SET jit_dump_bitcode = on;',
  map { "SET jit_${_}above_cost = 0;" } '', 'inline_', 'optimize_';

$node->safe_psql('postgres', 'CREATE TABLE t (); CREATE SCHEMA t');

my @functions = split /\n/, $node->safe_psql(
	'postgres', q{
	SELECT proname || '|' || repeat('''t''', pronargs) FROM pg_proc p JOIN pg_depend ON (classid, objid) = (p.tableoid, p.oid)
	WHERE deptype = 'e' AND NOT proretset AND probin IS NOT NULL AND prorettype <> 'trigger'::regtype
	  AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snapcache')
	ORDER BY 1});
cmp_ok(scalar @functions, '>=', 4, 'the functions are found');

# A call in FROM would not be compiled, and one that returns a set never is.
for my $call (@functions)
{
	my ($function, $arguments) = split /\|/, $call;
	my $pid = $node->safe_psql('postgres',
		"SELECT pg_backend_pid() \\gset\n $force SELECT :pg_backend_pid, $function($arguments)") =~ s/\|.*//sr;
	my $code = slurp_file($node->data_dir . "/$pid.0.bc");

	# A call has the library's name before the function's, and a copy has not.
	like($code, qr/\.$function/, "$function() is called from compiled code");
	ok($code !~ /(?<!\.)$function/, "$function() is not copied into it");
}

done_testing();
