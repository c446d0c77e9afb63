# What the Perl programs under tools/ and bench/ share.

package Plumbing;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use Time::HiRes qw(sleep);

our @EXPORT_OK = qw(slurp spew wait_until);

sub slurp
{
	my ($path) = @_;

	open my $file, '<', $path or die "could not read $path: $!\n";
	local $/ = undef;
	return <$file> // '';
}

# Write a file, or with the mode ">>" add to it.
sub spew
{
	my ($path, $text, $mode) = @_;

	open my $file, $mode // '>', $path or die "could not write $path: $!\n";
	print $file $text;
	close $file or die "could not write $path: $!\n";
	return;
}

# Poll a condition, and return whether it came true in so many seconds.
sub wait_until
{
	my ($seconds, $condition) = @_;
	my $deadline = time + $seconds;

	until ($condition->())
	{
		return 0 if time > $deadline;
		sleep 0.05;
	}
	return 1;
}

1;
