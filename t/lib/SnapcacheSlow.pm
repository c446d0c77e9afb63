# A seeded generator of slow statements, run on SnapcacheTwins while the second
# twin prunes.
#
# A history is a series of episodes.  In each, one session, the actor, runs a
# transaction or a few single statements from SnapcacheSlow::Kinds.  A statement
# is slow because it stops at gates, which are advisory locks of another session,
# the keeper.  While it is there, SnapcacheSlow::Others change the tables.  So only
# one session runs at a time, and no answer depends on the clock.
#
# In most episodes the worker is free to remove nothing.  One that is "watched" has
# only one kind, under READ COMMITTED, and fails unless that is passed where it should be.

package SnapcacheSlow;

use strict;
use warnings FATAL => 'all';

use parent qw(SnapcacheGenerator::Random SnapcacheSlow::Functions SnapcacheSlow::Others);

use List::Util qw(max);
use SnapcacheSlow::Kinds;
use SnapcacheSlow::Schema;
use SnapcacheStock;
use SnapcacheTest;
use SnapcacheTwins;

use constant PRUNING_ERROR => 'could not serialize access due to concurrent pruning';

# What a statement may fail with on stock: a cursor is on no row, a foreign or
# unique key is violated, or serialization fails.
my $EXPECTED = qr/^(24000|23503|23505|40001)$/;

# The twins' tables differ in size, which must not decide their plans.
my @SCANS = (
	'SET enable_seqscan = on; SET enable_indexscan = off; SET enable_bitmapscan = off',
	'SET enable_seqscan = off; SET enable_indexscan = on; SET enable_bitmapscan = off',
	'SET enable_seqscan = off; SET enable_indexscan = off; SET enable_bitmapscan = on');

sub new
{
	my ($class, $seed) = @_;
	my $nodes = new_primary_twins(SCHEMA, SETTINGS, \&new_stock_node);
	my $self = bless {
		nodes => $nodes,
		actor => connect_twins($nodes),
		keeper => connect_twins($nodes),
		random => $seed % 2147483646 + 1,
		serial => FIRST_NEW_KEY,
		gates => 0,
		pauses => {},
		stops => {},
		passes => {},
		removed => {},
		pruning_errors => 0,
	}, $class;

	$self->connect_others;
	$self->start_afresh;
	return $self;
}

sub finish
{
	my ($self) = @_;

	$self->move_bystander($_) for grep { $_->{role} } @{ $self->{bystanders} };
	$self->compare_tables;
	disconnect($_) for @$self{qw(actor keeper churner)}, map { $_->{pair} } @{ $self->{bystanders} };
	return;
}

# The names of all kinds, or of those with this word, in a random order
sub shuffled_kinds
{
	my ($self, $word) = @_;
	my @kinds = grep { !$word || kind_is($_, $word) } sort keys %KINDS;

	return map { splice @kinds, $self->random($_), 1 } reverse 1 .. @kinds;
}

sub kind_is
{
	my ($kind, $word) = @_;

	return scalar grep { $_ eq $word } split ' ', $KINDS{$kind}{is} // '';
}

# A call of this function, for a gate at which the actor should be passed
sub new_pause
{
	my ($self, $function) = @_;

	$self->{pauses}{ ++$self->{gates} } = 1;
	return "$function($self->{gates})::text";
}

# Fill in a template, as SnapcacheSlow::Kinds describes.
sub expand
{
	my ($self, $template) = @_;
	my %fresh = (
		gate => sub { ++$self->{gates} },
		call => sub { $self->new_function($self->random(3), 0) },
		writing_call => sub { $self->new_function($self->random(3), 1) },
		slow => sub { $self->expand('[[pg_advisory_xact_lock_shared({gate})::text|{call}]]') },
		wait => sub { $self->expand('(SELECT {slow} IS NOT NULL)') },
		core_pause => sub { $self->new_pause('pg_advisory_xact_lock_shared') },
		constant_pause => sub { $self->new_pause('wait_as_constant') },
		pause => sub { $self->new_pause($self->pick(qw(pg_advisory_xact_lock_shared wait_in_sql wait_in_plpgsql))) },
		paused => sub { $self->expand('(SELECT {pause} IS NOT NULL)') });

	# The innermost choice is made first.  "||" is SQL's, between spaces.
	1 while $template =~ s{\[\[((?:(?!\[\[).)*?)\]\]}{$self->pick(split /(?<! )\|(?! )/, $1, -1)}se;
	return $template =~ s{\{(\w+)\}}{$self->{values}{$1} // $fresh{$1}->()}ger;
}

# One use of a kind.  Adds to the setup.
sub plan_step
{
	my ($self, $kind) = @_;
	my $key = 1 + $self->random(HOT_KEYS);
	my $table = $self->pick(@{ $KINDS{$kind}{tables} // [ kind_is($kind, 'passed') ? qw(wide indexed) : PLAIN_TABLES ] });

	local $self->{values} = {
		table => $table,
		key => $key,
		keys => $self->pick("id = $key", "id <= $key"),
		new => $self->{serial}++,
		name => 'x' . $self->{serial}++
	};
	local $self->{may_roll_back} = !kind_is($kind, 'no-rollback');
	my @setup = map { $self->expand($_) } $KINDS{$kind}{setup} // ();

	push @{ $self->{setup} }, @setup;
	return {
		kind => $kind,
		table => $table,
		pruned => kind_is($kind, 'holds') ? SPARE_TABLE : $table,
		sql => [ map { $self->expand($_) } @{ $KINDS{$kind}{sql} } ]
	};
}

# A transaction that suits the kind
sub plan_transaction
{
	my ($self, $kind) = @_;
	my $block = kind_is($kind, 'block') || !kind_is($kind, 'no-block') && $self->random(5);

	return {} unless $block;
	return { block => 1, read_only => kind_is($kind, 'read-only'), xid => $self->random(2) } if $self->{watched};

	my $repeatable = $self->random(5) < 2;

	return {
		block => 1,
		repeatable => $repeatable,
		read_only => kind_is($kind, 'read-only') || !kind_is($kind, 'write') && $self->random(3) == 0,
		was_read_only => $repeatable && $self->random(5) == 0,
		imports => $repeatable && $self->random(4) == 0 && scalar $self->bystanders_in('reader'),
		cursor => $self->random(3) == 0,
		xid => $self->random(3) == 0
	};
}

sub fits
{
	my ($kind, $xact) = @_;

	return !grep { kind_is($kind, $_) } $xact->{block} ? 'no-block' : 'block', $xact->{read_only} ? 'write' : 'read-only';
}

# Add to what is shown if this episode fails.
sub note_down
{
	my ($self, @lines) = @_;

	push @{ $self->{trace} }, @lines;
	return;
}

# The answer to SQL that must succeed in both twins, and agree
sub must
{
	my ($self, $pair, $sql) = @_;
	my $answer = ask($pair, $sql);

	die "unexpected answer to $sql: $answer\n" if $answer =~ /ERROR|FATAL/;
	return $answer;
}

# The same for the actor, and a statement that is not slow
sub act
{
	my ($self, $sql) = @_;

	$self->note_down("$sql;");
	return $self->must($self->{actor}, $sql);
}

# The gate at which one twin's actor stops next, or 0 if it has finished
sub next_stop
{
	my ($self, $twin) = @_;
	my $gate;

	wait_until(
		sub {
			has_finished($self->{actor}[$twin])
			  or $gate = $self->{keeper}[$twin]
			  ->query_safe(q{SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted});
		})
	  or die "the statement is stuck, and at no gate:\n"
	  . $self->{keeper}[$twin]->query_safe('SELECT backend_type, state, wait_event, query FROM pg_stat_activity');
	return $gate || 0;
}

sub open_all_gates
{
	my ($self) = @_;

	$self->must($self->{keeper}, 'SELECT pg_advisory_unlock_all()');
	return;
}

# Take xids in the twin that has used fewer.
sub align_xids
{
	my ($self) = @_;
	my $take = 'SELECT pg_current_xact_id();';
	my $xids = ask_each($self->{churner}, $take);

	ask_each($self->{churner}, [ map { $take x (max(@$xids) - $_) } @$xids ]);
	return;
}

# The actor waits, and the others have their turn.
sub stop
{
	my ($self, $step, $is_passed, $total) = @_;

	$self->{stops}{ $step->{kind} }++;
	return $self->let_others_work($step->{table}, $total) unless $is_passed && $self->{watched};

	$self->require_removals(@$step{qw(table pruned)});
	$self->{passes}{ $step->{kind} }++;
	return;
}

# Returns "done", "failed" if it did so in both twins, or "pruned" for the one
# error that stock lacks.  Dies at any other difference.
sub run_statement
{
	my ($self, $xact, $step, $sql) = @_;
	my @stops;

	$self->note_down("$sql;");
	start_each($self->{actor}, "$sql\n;\n\\echo :ROW_COUNT rows");
	while (@stops = map { $self->next_stop($_) } 0, 1 and $stops[0] && $stops[0] == $stops[1])
	{
		$self->note_down("-- at gate $stops[0]");
		$self->stop($step, $self->{pauses}{ $stops[0] }, 'while a statement was at a gate');
		$self->must($self->{keeper}, "SELECT pg_advisory_unlock($stops[0])");
	}
	$self->open_all_gates if $stops[0] != $stops[1];

	my @answers = map { join "\n", sort grep { $_ ne '' } split /\n/ } @{ finish_each($self->{actor}) };
	my @states = map { /ERROR:\s+(\w+)/ ? $1 : '' } @answers;
	my $details = "@states" =~ /\w/ ? ask_each($self->{actor}, [ map { $_ && '\echo :LAST_ERROR_MESSAGE' } @states ]) : [ '', '' ];
	my $report = "stock: $answers[0] $details->[0]\nsnapcache: $answers[1] $details->[1]\n";

	if ($states[1] eq '40001' && $details->[1] eq PRUNING_ERROR)
	{
		die "that error is not allowed under READ COMMITTED\n$report" unless $xact->{repeatable};
		die "that error is not allowed in this check of a foreign key\n$report"
		  if kind_is($step->{kind}, 'key-check') && !$xact->{was_read_only} && !$xact->{imports};
		return 'pruned';
	}
	die "the answers differ\n$report" if $answers[0] ne $answers[1];
	die "the twins stopped at different gates: @stops\n$report" if $stops[0] != $stops[1];
	die "unexpected error\n$report" if $states[0] && $states[0] !~ $EXPECTED;
	return $states[0] ? 'failed' : 'done';
}

# Returns the same.  A failure that a savepoint has undone counts as done.
sub run_step
{
	my ($self, $xact, $step) = @_;
	my $savepoint = $xact->{block} && !($self->{watched} && $xact->{read_only}) && $self->random(3) == 0;
	my $outcome = 'done';

	$self->{kind} = $step->{kind};
	$self->act('SAVEPOINT s') if $savepoint;
	$self->act('SELECT pg_current_xact_id()')
	  if kind_is($step->{kind}, 'tids') && !grep { $xact->{$_} } qw(repeatable cursor xid);

	for my $sql (@{ $step->{sql} })
	{
		if ($sql eq IDLE)
		{
			$self->note_down(IDLE);
			$self->stop($step, 1, 'between two statements');
			next;
		}
		$outcome = $self->run_statement($xact, $step, $sql);
		last if $outcome ne 'done';
	}
	return $outcome if !$savepoint || $outcome eq 'pruned';

	$self->act($outcome eq 'failed' ? 'ROLLBACK TO s' : $self->pick('ROLLBACK TO s', 'RELEASE s', 'SAVEPOINT t'));
	return 'done';
}

sub begin
{
	my ($self, $xact, $table) = @_;

	$self->act('BEGIN ISOLATION LEVEL '
		  . ($xact->{repeatable} ? 'REPEATABLE READ' : 'READ COMMITTED')
		  . ($xact->{read_only} ? ' READ ONLY' : ''));
	if ($xact->{imports})
	{
		my ($exporter) = $self->bystanders_in('reader');
		my $names = ask_each($exporter->{pair}, 'SELECT pg_export_snapshot()');

		$self->note_down("-- imports the snapshot of bystander $exporter->{key}");
		$self->must($self->{actor}, [ map { "SET TRANSACTION SNAPSHOT '$_'" } @$names ]);
	}
	if ($xact->{was_read_only})
	{
		$self->act('SAVEPOINT r; SET TRANSACTION READ ONLY; SELECT');
		$self->let_others_work($table, 'between two statements');
		$self->act('RELEASE r');
	}
	$self->act("DECLARE older CURSOR FOR SELECT id, n FROM @{[ $self->pick(PLAIN_TABLES, 'archive') ]} ORDER BY id, n")
	  if $xact->{cursor};
	$self->act('SELECT pg_current_xact_id()') if $xact->{xid};
	$self->let_others_work($table, 'between two statements') if $xact->{cursor} && $self->random(2);
	return;
}

sub play
{
	my ($self, $kind) = @_;

	$self->refill;
	$self->move_bystander($self->pick(@{ $self->{bystanders} }));

	my $first_gate = $self->{gates} + 1;
	my $xact = $self->plan_transaction($kind);
	my @kinds = ($kind, $self->{watched} || $self->random(4) ? () : $self->pick(grep { fits($_, $xact) } sort keys %KINDS));
	my @steps = map { $self->plan_step($_) } $self->random(2) ? @kinds : reverse @kinds;
	my $outcome = 'done';

	$self->note_down(map { "$_;" } @{ $self->{setup} });
	$self->must($self->{churner}, join ";\n", @{ $self->{setup} }, "VACUUM (TRUNCATE off) @{[ $self->pick(TABLES) ]}");
	$self->must($self->{keeper}, "SELECT pg_advisory_lock(generate_series($first_gate, $self->{gates}))");
	$self->act($self->pick(@SCANS));
	$self->{watched}
	  ? $self->clear_the_stage($steps[0]{pruned})
	  : $self->churn_and_prune($steps[0]{table}, 'between two transactions');

	$self->begin($xact, $steps[0]{table}) if $xact->{block};
	for my $step (@steps)
	{
		$outcome = $self->run_step($xact, $step);
		last if $outcome ne 'done';
	}
	$self->open_all_gates;
	$self->act('FETCH ALL FROM older') if $xact->{cursor} && $outcome eq 'done';
	$self->act($outcome eq 'done' && $self->random(6) ? 'COMMIT' : 'ROLLBACK') if $xact->{block};
	$self->act('CLOSE ALL; DEALLOCATE ALL');
	if ($outcome eq 'pruned')
	{
		$self->{pruning_errors}++;
		$self->align_xids;
	}
	$self->compare_tables;
	return;
}

# Play an episode that has this kind in it.  If it fails, returns the kind that
# was running and what happened, and makes the twins fit for the next.
sub episode
{
	my ($self, $kind, $watched) = @_;

	local $self->{watched} = $watched;

	# Whether an episode is cut short must not decide the choices of the next.
	local $self->{random} = $self->random(2147483646) + 1;
	@$self{qw(kind setup trace)} = ($kind, [], []);
	$self->note_down(map { "-- bystander $_->{key} is a $_->{role}" } grep { $_->{role} } @{ $self->{bystanders} });
	return if eval { $self->play($kind); 1 };

	my $story = join "\n", @{ $self->{trace} }, $@;

	eval {
		$self->open_all_gates;
		ask_each($self->{actor}, 'ROLLBACK; CLOSE ALL');
		$self->start_afresh;
		1;
	} or die "$story\nand then: $@";
	return ($self->{kind}, $story);
}

1;
