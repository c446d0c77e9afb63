# The microbenchmarks: set up a background, then call bench/module.
package Bench::Micro;

use strict;
use warnings FATAL => 'all';

use List::Util qw(min max uniq);

use Bench::Background;
use Bench::Limits qw(servers_that_fit);
use Bench::Module qw(declare_routines);
use Bench::Plot;
use Bench::Process qw(progress);
use Bench::Report  qw(median beside_csv verdict);
use Bench::Subject;
use Bench::Variants  qw(variant);
use Bench::Workloads qw(workload);

my $SUBXACTS = 4;    # of each open writer
my $OLDEST_WRITERS = 11;
my $REPEATS = 5;

my @TIMES = (ns => '%9.1f', p99_ns => '%9.1f', stock_ns => '%9.1f');

my %BENCHMARKS = (
	'snapshot-cost' => {
		run => \&snapshot_cost,
		columns => [
			@TIMES,
			scanned => '%7.3f',
			target => '%-20s',
			ratio => '%6.3f',
			verdict => '%s'
		]
	},
	'statement-cost' => {
		run => \&statement_cost,
		columns => [ @TIMES, scanned => '%7.3f' ],
		plot => 1
	},
	'commit-lock' => { run => \&commit_lock, columns => \@TIMES },
	'cache-lines' => {
		run => \&cache_lines,
		columns => [ lines_read => '%10.1f', lines_written => '%13.1f' ],

		# The tracer needs small pages, and cannot wake a process that waits
		# for one of its locks, as the background writer would if it logged
		# running transactions.
		settings =>
		  { huge_pages => 'off', wal_level => 'minimal', max_wal_senders => 0 }
	});

sub names
{
	my @names = sort keys %BENCHMARKS;
	return @names;
}

sub measure
{
	my ($opt, $name) = @_;
	my $benchmark = $BENCHMARKS{$name};
	my $self = bless {
		opt => $opt,
		settings =>
		  { max_connections => 5200, %{ $benchmark->{settings} // {} } },
		rows => [],
		report => Bench::Report->to_file(
			beside_csv($opt, "$name.csv"),
			pg => undef,
			server => '%-16s',
			background => '%-10s',
			count => '%6d',
			operation => '%-13s',
			@{ $benchmark->{columns} })
	};

	for my $variant (variant('stock'), @{ $opt->{variants} })
	{
		progress("$name: measuring $variant->{name}");
		$self->{variant} = $variant;
		$benchmark->{run}->($self);
	}
	Bench::Plot::statement_cost($opt, @{ $self->{rows} })
	  if $benchmark->{plot};
	return;
}

# On a new server, let the background grow through @$counts, and call $measure
# at each.  The kinds are idle, writers, and subxids (of one open writer).
sub sweep
{
	my ($self, $kind, $counts, $measure) = @_;
	my $opt = $self->{opt};
	my @counts = $opt->{smoke} ? uniq map { min($_, 100) } @$counts : @$counts;
	servers_that_fit($kind eq 'subxids' ? 1 : max(@counts), 1);

	my $w = { %{ workload($opt) }, rows => 0, settings => $self->{settings} };
	my $subject = $self->{subject} =
	  Bench::Subject->start($opt, $w, $self->{variant});
	my $session = $self->{session} = $subject->server->session;
	declare_routines($opt, $session);

	my ($writer, $previous) = (undef, 0);
	if ($kind eq 'subxids')
	{
		$writer = $subject->server->new_session;
		$writer->query('BEGIN; INSERT INTO held VALUES (1)');
	}
	for my $count (@counts)
	{
		if ($writer)
		{
			$writer->query(
				Bench::Background::subtransactions($count - $previous));
			$previous = $count;
		}
		else
		{
			$subject->{background}
			  ->grow($count, $kind eq 'writers' ? $SUBXACTS : 0);
		}

		# A snapshot lists only xids older than one that has ended.
		$subject->server->flush_wal;
		$self->{where} = { background => $kind, count => $count };
		$measure->($count);
	}

	# Have the next snapshots prove that the cache is still right.
	$session->query('SET snapcache.verify_rate = 1')
	  if $self->{variant}{state};
	$subject->finish;
	return;
}

# The figure that was recorded for a server, operation and count in a sweep of
# the current kind.
sub recorded
{
	my ($self, $server, $operation, $count) = @_;
	my ($row) = grep {
			 $_->{server} eq $server
		  && $_->{operation} eq $operation
		  && $_->{count} == $count
		  && $_->{background} eq $self->{where}{background}
	} @{ $self->{rows} };
	return $row && $row->{ns};
}

sub record
{
	my ($self, $operation, %row) = @_;
	%row = (
		%row, %{ $self->{where} },
		pg => $self->{opt}{pg},
		server => $self->{variant}{name},
		operation => $operation,
		stock_ns =>
		  $self->recorded('stock', $operation, $self->{where}{count}));
	push @{ $self->{rows} }, \%row;
	$self->{report}->add(%row);
	return;
}

# Call a timing procedure, whose last argument is the number of samples.
sub timed
{
	my ($self, $procedure, @arguments) = @_;
	my $list = join ', ', @arguments, $self->{opt}{smoke} ? 20 : 500;
	my $before = $self->{subject}->stats;
	my @results =
	  map { $self->{session}->query("CALL $procedure($list, NULL, NULL)") }
	  1 .. $REPEATS;
	return (
		ns => median(map { $_->{typical} } @results),
		p99_ns => median(map { $_->{p99} } @results),
		scanned => $self->{subject}->scanned_since($before));
}

sub snapshot_cost
{
	my ($self) = @_;
	my @counts = (10, 100, 1000, 2500, 5000);
	$self->sweep(
		idle => \@counts,
		sub {
			my ($count) = @_;
			for my $case (qw(unchanged forgotten after-commit))
			{
				my %row = $self->timed('bench_snapshot', "'$case'", 'false');
				%row = (%row, $self->judge($case, $row{ns}, @counts[ 0, -1 ]))
				  if $count == $counts[-1];
				$self->record($case, %row);
			}
		});
	return;
}

# The target, if any, for a snapshot that took $ns with $most connections.
sub judge
{
	my ($self, $case, $ns, $fewest, $most) = @_;
	my $server = $self->{variant}{name};
	my ($limit, $of, $reference);
	if ($case ne 'after-commit' && $server =~ /^(incremental|rebuild)\z/)
	{
		($limit, $of) = (1.2, "that at $fewest");
		$reference = $self->recorded($server, $case, $fewest);
	}
	elsif ($case eq 'after-commit' && $server eq 'incremental')
	{
		($limit, $of) = (0.05, 'stock');
		$reference = $self->recorded('stock', $case, $most);
	}
	return if !$reference;
	return (
		target => "<= $limit x $of",
		ratio => $ns / $reference,
		verdict => verdict($self->{opt}, $ns / $reference <= $limit));
}

sub statement_cost
{
	my ($self) = @_;
	my $measure = sub {
		$self->record($_, $self->timed('bench_snapshot', "'$_'", 'true'))
		  for qw(unchanged after-commit);
	};
	$self->sweep(writers => [ 0, 10, 30, 100, 300, 1000, 2000 ], $measure);
	$self->sweep(
		subxids => [ 0, 16, 64, 65, 100, 300, 1000, 3000, 10_000, 50_000 ],
		$measure);
	return;
}

sub commit_lock
{
	my ($self) = @_;
	$self->sweep(
		writers => [ 0, 100, 1000, 5000 ],
		sub {
			$self->record('short', $self->timed('bench_short_commits'));
			$self->record('oldest', ns => $self->oldest_commits);
		});
	return;
}

# A few backends take xids, every open writer begins anew, and then the few
# end their xids in order, so that each is the oldest when its turn comes.
sub oldest_commits
{
	my ($self) = @_;
	my $subject = $self->{subject};
	my @oldest = map { $subject->server->new_session } 1 .. $OLDEST_WRITERS;

	# Take the page faults of a new backend now.
	$_->query('CALL bench_short_commits(100, NULL, NULL)') for @oldest;
	$_->query('BEGIN; SELECT bench_begin_xid()') for @oldest;
	$subject->{background}->renew($SUBXACTS);
	$subject->server->flush_wal;
	return median(map { $_->value('SELECT bench_end_xid(); COMMIT') }
		  @oldest);
}

sub cache_lines
{
	my ($self) = @_;
	my $measure = sub {
		for my $operation (qw(commit end unchanged forgotten after-commit))
		{
			my $lines = $self->{session}
			  ->query("CALL bench_cache_lines('$operation', 8, NULL, NULL)");
			$self->record($operation, %$lines);
		}
	};
	$self->sweep(writers => [ 0, 64, 256, 1000 ], $measure);
	$self->sweep(idle => [1000], $measure);
	return;
}

1;
