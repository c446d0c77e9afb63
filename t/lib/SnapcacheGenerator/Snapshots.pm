# The generator's steps that get a snapshot in another way than by taking it:
# from an export, from a logical slot, or by waiting for a safe one.

package SnapcacheGenerator::Snapshots;

use strict;
use warnings FATAL => 'all';

use SnapcacheGenerator::Schema;
use SnapcacheSlot;
use SnapcacheTest qw(in_subxacts);
use SnapcacheTwins;

my @SOURCES = (
	'deferrable', 'slot, used', 'slot, used, exported',
	'slot, exported', 'slot, exported, exported',
	map { ("$_, exported", "$_, exported, exported") } qw(primary standby));

sub unused_sources
{
	my ($self) = @_;

	return grep { !$self->{sources}{$_} } @SOURCES;
}

# Note where the snapshot of the client's transaction has come from.
sub set_source
{
	my ($self, $client, $source) = @_;

	$client->{xact}{source} = $source;
	$self->{sources}{$source}++;
	return 1;
}

sub import_sql
{
	my ($level, $names) = @_;

	return [ map { "BEGIN ISOLATION LEVEL $level; SET TRANSACTION SNAPSHOT '$_'" } @$names ];
}

# It would wait for any serializable transaction that can write.
sub do_begin_deferrable
{
	my ($self, $client) = @_;

	return 0
	  if grep { $_->{level} eq 'SERIALIZABLE' && !$_->{read_only} } @{ $self->{prepared} },
	  map { $_->{xact} // () } @{ $self->{clients} };

	$self->do_begin(
		$client,
		level => 'SERIALIZABLE',
		read_only => 1,
		sql => 'BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY DEFERRABLE; SELECT pg_current_snapshot()');
	return $self->set_source($client, 'deferrable');
}

sub do_export
{
	my ($self, $client) = @_;
	my $xact = $client->{xact};
	my $export = 'SELECT pg_export_snapshot()';

	return 0 if $xact->{depth} > 0;
	$xact->{cannot_prepare} = 1;

	my $names = ask_each($client->{pair}, $export);
	my ($stock, $ours) =
	  @{ ask_each($client->{pair}, [ map { "SELECT pg_read_file('pg_snapshots/$_')" } @$names ]) };

	# Some minors drop a standby's xids, and an importer damages the stock twin.
	return 1 if $stock =~ /^sof:1\nrec:1$/m;

	# Only the cache can spare a snapshot its overflow.
	die "the exports differ\nstock: $stock\nsnapcache: $ours\n"
	  if $self->{state} ne 'active' && ($stock =~ /^sof:1$/m xor $ours =~ /^sof:1$/m);

	$xact->{export} = {
		names => $names,
		kept => $client->{standby} && ask_each($client->{keeper}, $export),
		source => $xact->{source} // ($client->{standby} ? 'standby' : 'primary'),
		serializable => $xact->{level} eq 'SERIALIZABLE' && !$xact->{read_only}
	};
	return 1;
}

sub do_import
{
	my ($self, $client, $export) = @_;
	my @exports = $export // map { $_->{xact} && $_->{xact}{export} || () }
	  grep { !$_->{standby} == !$client->{standby} } @{ $self->{clients} };

	return 0 unless @exports;
	$export = $self->pick(@exports);

	my $level = $self->pick('REPEATABLE READ', ('SERIALIZABLE') x !!$export->{serializable});
	return $self->do_begin(
		$client,
		level => $level,
		sql => import_sql($level, $export->{names}),
		keeper_sql => $export->{kept} && import_sql($level, $export->{kept}))
	  && $self->set_source($client, "$export->{source}, exported");
}

sub end_all_transactions
{
	my ($self) = @_;

	$self->do_rollback($_) for grep { $_->{xact} && $_->{xact}{failed} } @{ $self->{clients} };
	$self->do_commit($_) for grep { $_->{xact} } @{ $self->{clients} };
	$self->connect_client($_) for grep { !$_->{pair} } @{ $self->{clients} };
	1 while $self->do_finish_prepared($self->{clients}[0]);
	return;
}

sub read_all_ways
{
	my ($self, $client) = @_;

	$self->$_($client) for qw(do_read do_parallel_read do_declare_with_hold do_fetch);
	return;
}

# Pass the first client's snapshot from each to the next, which reads with it.
sub pass_on
{
	my ($self, $exporter, @importers) = @_;

	for my $importer (@importers)
	{
		$self->do_export($exporter);
		$self->do_import($importer, $exporter->{xact}{export} // die "nothing was exported\n")
		  or die "the snapshot was not imported\n";
		$self->read_all_ways($importer);
		$exporter = $importer;
	}
	return;
}

# Create a slot whose snapshot is ahead of the server, and sees a writer with
# subxids as running.  Others read before and after the server catches up.
sub use_slot
{
	my ($self, $action) = @_;
	my ($bystander, $writer, $first, $second) = @{ $self->{clients} };
	my $walsender = { pair => connect_twins($self->{primaries}, undef, replication => 'database') };
	my $insert = "INSERT INTO t VALUES (0, $self->{step})";

	$self->end_all_transactions;
	my @slots = map { SnapcacheSlot->start($self->{primaries}[$_], $walsender->{pair}[$_], $action) } 0, 1;

	# The slot's snapshot must fit them in xip, which has a place for each PGPROC.
	$self->do_begin($writer, level => 'READ COMMITTED');
	$self->execute($writer, in_subxacts($self->{keep_overflowed} ? 100 : 40, $insert));
	$writer->{xact}{subxids} = 100;

	my @names = map { $_->finish($insert) } @slots;
	if ($action eq 'use')
	{
		$walsender->{xact} = { level => 'REPEATABLE READ', depth => 0 };
		$self->set_source($walsender, 'slot, used');
		$self->read_all_ways($walsender);
		$self->pass_on($walsender, $first);
	}
	else
	{
		$self->do_import($first, { names => \@names, source => 'slot' });
		$self->read_all_ways($first);
		$self->execute($first, overflow_export($self->{primaries}[0], TAKE_XID));
		$self->pass_on($first, $second);
	}

	$self->do_read($bystander);
	$_->release for @slots;
	$self->do_read($_) for $bystander, $first;
	$self->do_commit($writer);
	$self->do_read($_) for $bystander, $first, $second;
	disconnect($walsender->{pair});
	return;
}

# Use each source once, since chance would seldom line the steps up.  The last
# transactions stay open for the steps that follow.
sub tour_snapshots
{
	my ($self) = @_;
	my @primary = grep { !$_->{standby} } @{ $self->{clients} };
	my @standby = grep { $_->{standby} } @{ $self->{clients} };

	# The checkpoint tells the standbys that nothing is overflowed or has crashed.
	$self->use_slot('export');
	$self->end_all_transactions;
	ask($self->control('primaries'), 'CHECKPOINT');
	$self->{crashed_xids} = 0;

	$self->do_begin_deferrable($primary[-1]);
	$self->read_all_ways($primary[-1]);
	$self->do_begin($primary[0], level => 'REPEATABLE READ');
	$self->do_write($primary[0]);
	$self->pass_on(@primary[ 0 .. 2 ]);

	$self->catch_up;
	$self->do_begin($standby[0]);
	$self->pass_on(@standby[ 0, 1 ]);
	$self->do_commit($standby[0]);
	$self->pass_on(@standby[ 1, 0 ]);

	$self->use_slot('use');
	return;
}

1;
