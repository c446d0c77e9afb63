# Random functions of each language and volatility that call each other.  Each
# returns, as text, all that it has seen before, between and after its gates.

package SnapcacheSlow::Functions;

use strict;
use warnings FATAL => 'all';

my $READ = q{(SELECT concat(count(*), ':', sum(n), ':', sum(id * n)) FROM {table})};
my $SNAPSHOT = 'pg_current_snapshot()::text';
my $GATE = 'pg_advisory_xact_lock_shared({gate})::text';
my $WRITE = 'UPDATE {table} SET n = n + 100 WHERE id = [[{key}|9]]';

# Expressions, of which one is slow
sub expressions
{
	my ($self, $depth, $writes) = @_;
	my $slow = $depth > 0 ? $self->new_function($depth - 1, $writes) : $GATE;

	return (
		@{ $self->pick([], [], [$SNAPSHOT], [$READ], [ $SNAPSHOT, $READ ]) }, $slow,
		@{ $self->pick([$READ], [$READ], [ $READ, $SNAPSHOT ], [ $READ, $GATE, $READ ], []) });
}

sub sql_body
{
	my ($self, $write, @expressions) = @_;
	my @statements = (@{ $self->pick([], [], ["SELECT $GATE"]) }, $write // ());

	return join '; ', @statements, "SELECT concat_ws(' ', " . join(', ', @expressions) . ')';
}

# PL/pgSQL evaluates an assignment without the executor, unless it has a query.
sub plpgsql_body
{
	my ($self, $write, @expressions) = @_;
	my @statements =
	  map { $self->pick(("r := concat(r, ' ', $_);") x 3, "SELECT concat(r, ' ', $_) INTO r;") } @expressions;

	splice @statements, $self->random(@statements + 1), 0, "$write;" if $write;

	my $body = $self->pick(
		("@statements") x 3,
		$self->{may_roll_back} // 1
		? "BEGIN @statements r := 1 / (length(r) * 0); EXCEPTION WHEN division_by_zero THEN r := concat(r, ' ', $READ); END;"
		: "@statements",
		"BEGIN @statements EXCEPTION WHEN division_by_zero THEN END;",
		"FOR x IN SELECT id, n FROM {table} ORDER BY id LOOP r := r || x::text; IF x.id = 1 THEN @statements END IF; END LOOP;");

	return "DECLARE r text := ''; x record; BEGIN $body RETURN r; END";
}

# Add a function to the setup, with so many levels below it, and return a call.
sub new_function
{
	my ($self, $depth, $writes) = @_;
	my $name = 'f' . $self->{serial}++;
	my $language = $self->pick(qw(sql plpgsql plpgsql));
	my $volatility = $self->pick(qw(IMMUTABLE STABLE STABLE VOLATILE VOLATILE));
	my $write = $writes && $volatility eq 'VOLATILE' ? $WRITE : undef;
	my $body = $self->${ \"${language}_body" }($write, $self->expressions($depth, $writes));

	push @{ $self->{setup} },
	  $self->expand("CREATE FUNCTION $name() RETURNS text $volatility LANGUAGE $language AS \$\$ $body \$\$");
	return "$name()";
}

1;
