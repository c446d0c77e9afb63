
# Every SQL object of the extension has a comment.
#
# needs: one-run

use strict;
use warnings FATAL => 'all';

use SnapcacheTest;
use Test::More;

my $node = new_node('node');

# A view's row type and its array type come with the view.
my @objects = split /\n/, $node->safe_psql(
	'postgres', q{
	SELECT pg_describe_object(classid, objid, 0),
		   obj_description(objid, classid::regclass::name)
	FROM pg_depend d
	WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
	  AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snapcache')
	  AND NOT EXISTS (SELECT FROM pg_depend i
					  WHERE (i.classid, i.objid, i.deptype) = (d.classid, d.objid, 'i'))
	UNION ALL
	SELECT 'extension', obj_description(oid, 'pg_extension')
	FROM pg_extension WHERE extname = 'snapcache'});

cmp_ok(scalar @objects, '>=', 6, 'the objects are found');
for (@objects)
{
	my ($object, $comment) = split /\|/, $_, 2;

	isnt($comment, '', "$object has a comment");
}

done_testing();
