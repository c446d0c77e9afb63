# What is measured: a server of one variant, set up for one workload.
package Bench::Subject;

use strict;
use warnings FATAL => 'all';

use FindBin;
use List::Util  qw(min max sum);
use Time::HiRes qw(sleep);

use Bench::Background;
use Bench::Process qw(run);
use Bench::Server;
use Bench::Template qw(template);
use Bench::Trickle;
use Bench::Workloads qw(settings_for);

# Start the server, its standby if any, and the background connections.
# %extra goes to Bench::Server.
sub start
{
	my ($class, $opt, $w, $variant, %extra) = @_;
	my $self = bless { opt => $opt, workload => $w, variant => $variant },
	  $class;
	my %arg = (
		prefix => $opt->{ $variant->{installation} },
		template => template($opt, $w),
		settings => settings_for($opt, $w, $variant),
		%extra);

	my $primary = $self->{primary} = Bench::Server->start(%arg);
	$self->{server} =
	  $w->{standby}
	  ? Bench::Server->start(%arg, primary => $primary)
	  : $primary;
	$primary->session->query('CREATE EXTENSION snapcache')
	  if $variant->{state};
	$primary->session->query($w->{setup}) if $w->{setup};
	$self->list_tables($w->{listed} // ($w->{scale} ? '{pgbench_accounts}' : '{items}'))
	  if $variant->{lists_tables};

	$self->{background} = Bench::Background->new($primary);
	$self->{background}->grow($w->{writers}, $w->{subxacts});
	$self->{background}->grow($w->{writers} + $w->{idle});
	$self->{trickle} = Bench::Trickle->new($primary, $w) if $w->{write_rate};
	return $self;
}

# Takes the text of an array.
sub list_tables
{
	my ($self, $tables) = @_;
	$self->{primary}->session->query("SELECT count(snapcache_prune_add(t)) FROM unnest('$tables'::regclass[]) t");
	return;
}

# The server that takes the load.
sub server
{
	my ($self) = @_;
	return $self->{server};
}

# Churn where the workload says so, and warm up.  All the subjects work at once.
sub prepare_all
{
	my (@subjects) = @_;
	my $w = $subjects[0]{workload};
	if ($w->{churn})
	{
		my $shuffled = $w->{churn} eq 'shuffled' ? 'true' : 'false';
		Bench::Background::run_on("CALL churn($shuffled, $w->{churn_gap})",
			map { $_->{primary}->session } @subjects);
	}
	for my $subject (@subjects)
	{
		$subject->{primary}->flush_wal;
		$subject->server->catch_up if $w->{standby};
	}
	warm_all(@subjects);
	catch_up_resolving(@subjects) if $w->{churn};
	$_->check for @subjects;

	# Or the kernel would write the copied folders out during the runs.
	run([ 'sync', '-f', $subjects[0]->server->{folder} ])
	  if !$subjects[0]{opt}{smoke};
	return;
}

# Read the churn's part of pg_subtrans, as a load that ran beside it would have.
sub catch_up_resolving
{
	my (@subjects) = @_;
	Bench::Background::run_on(
		q{SET LOCAL snapcache.debug_resolve_always = on;
		  DO 'BEGIN FOR i IN 1 .. 3000 LOOP PERFORM FROM held LIMIT 0; END LOOP; END'},
		map    { $_->server->session }
		  grep { ($_->{variant}{state} // '') eq 'assisting' } @subjects);
	return;
}

# Read the table through its index, which loads both and sets hint bits.
sub warm_all
{
	my (@subjects) = @_;
	Bench::Background::run_on(
		'SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;'
		  . (
			$subjects[0]{workload}{scale}
			? 'SELECT sum(abalance) FROM pgbench_accounts WHERE aid > 0'
			: 'SELECT sum(v) FROM items WHERE id > 0'),
		map { $_->server->session } @subjects);
	return;
}

# Shut down, for the caller to launch the server again.  That forgets mismatches.
sub stop
{
	my ($self) = @_;
	$self->check;
	$self->server->stop;
	return;
}

# The command that runs the load, and its options for Bench::Process.
# Arguments: clients, seed, either seconds or transactions (for each client),
# and optionally env, wrapper and more options.
sub pgbench
{
	my ($self, %arg) = @_;
	my ($opt, $w) = @$self{qw(opt workload)};
	my $threads =
	  min($arg{clients}, max(2, int(2 * $opt->{'scale-clients'})));
	my @scripts =
	  $w->{scale}
	  ? '-N'
	  : map { ('-f', "$FindBin::RealBin/scripts/" . s/@/.sql@/r) }
	  @{ $w->{mix} };

	# Every subject is driven by the same pgbench binary.
	return (
		[
			@{ $arg{wrapper} // [] },
			"$opt->{stock}/bin/pgbench", qw(-n -M prepared), @scripts,
			'-c' => $arg{clients},
			'-j' => $threads,
			'-D' => "rows=$w->{rows}",
			"--random-seed=$arg{seed}", @{ $arg{options} // [] },
			$arg{seconds} ? ('-T', $arg{seconds}) : ('-t', $arg{transactions})
		],
		env => { %{ $self->server->environment }, %{ $arg{env} // {} } });
}

# Wait while the load runs, and write on the primary if the workload says so.
sub accompany_load
{
	my ($self, $seconds) = @_;
	return $self->{trickle}->write_for($seconds) if $self->{trickle};
	sleep $seconds;
	return;
}

# Run the load to its end.  Takes the arguments of pgbench().
sub load
{
	my ($self, %arg) = @_;
	my $output = run($self->pgbench(%arg),
		meanwhile => sub { $self->accompany_load($arg{seconds} // 0) });
	die "transactions failed:\n$output"
	  if $output =~ /^number of failed transactions: [1-9]/m;
	return;
}

# The row of snapcache_stats, or undef if the extension is not loaded.
sub stats
{
	my ($self) = @_;
	return $self->{variant}{state}
	  && $self->server->session->query('TABLE snapcache_stats');
}

# The share of snapshots that @counters counted since stats() returned $before.
sub share_since
{
	my ($self, $before, @counters) = @_;
	my $now = $self->stats;
	my ($hits, $misses, @counts) =
	  map { $now ? $now->{$_} - $before->{$_} : 0 } qw(hits misses), @counters;
	return $hits + $misses > 0 ? sum(@counts) / ($hits + $misses) : undef;
}

# Die unless the servers are what they are supposed to be: figures from a
# cache that was wrong or not in use, or a thinned background, mean nothing.
sub check
{
	my ($self) = @_;
	my ($w, $variant) = @$self{qw(workload variant)};

	my $seen = $self->{primary}->session->query(
		q{SELECT count(*) FILTER (WHERE backend_xid IS NOT NULL) AS writers,
				 count(*) FILTER (WHERE state = 'idle') AS idle
		  FROM pg_stat_activity});
	for my $kind (qw(writers idle))
	{
		die "$variant->{name}: $kind: expected $w->{$kind} connections, "
		  . "found $seen->{$kind}\n"
		  if $seen->{$kind} < $w->{$kind};
	}

	return if !$variant->{state};
	for my $server (@$self{qw(primary server)})
	{
		my $stats = $server->session->query('TABLE snapcache_stats');
		die "$variant->{name}: $stats->{mismatches} snapshots differed from "
		  . "core's; the server's log ends:\n", $server->log_tail
		  if $stats->{mismatches};
		die "$variant->{name}: snapcache is $stats->{state}, "
		  . "not $variant->{state}\n"
		  . "HINT: --hooked must be a patched server and --stock an unpatched one.\n"
		  if $stats->{state} ne $variant->{state};
	}
	return;
}

# Check, then remove the servers.
sub finish
{
	my ($self) = @_;
	$self->check;
	$self->server->destroy if $self->{workload}{standby};
	$self->{primary}->destroy;
	delete @$self{qw(background trickle primary server)};
	return;
}

1;
