# The generator's tables, and the settings that make their answers comparable.
#
# The twins need not prune at the same moment, so nothing may depend on where a
# row lies.  Tables are only scanned whole, which makes predicate locks cover
# all of them.
#
# One statement runs at a time, so one that waits for a lock would wait for
# ever.  It fails instead, and whether it does is part of the answer.

package SnapcacheGenerator::Schema;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use SnapcacheSlot;

our @EXPORT = qw(SCHEMA SETTINGS TAKE_XID PARENT_KEYS);

use constant TAKE_XID => 'INSERT INTO scratch DEFAULT VALUES';
use constant PARENT_KEYS => 16;

use constant SCHEMA => qq{
CREATE TABLE scratch ();
CREATE TABLE t (k int, v int);
CREATE TABLE parent (k int PRIMARY KEY, v int);
CREATE TABLE child (k int PRIMARY KEY REFERENCES parent ON UPDATE CASCADE, v int);
INSERT INTO parent SELECT k, 0 FROM generate_series(0, @{[ PARENT_KEYS - 1 ]}) k;
INSERT INTO child SELECT * FROM parent WHERE k % 2 = 0;

CREATE VIEW family AS
    SELECT k, v, xmin FROM parent UNION ALL SELECT k, -v, xmin FROM child;
CREATE VIEW all_rows AS SELECT k, v, xmin FROM t UNION ALL TABLE family;

CREATE FUNCTION stable_count() RETURNS bigint STABLE LANGUAGE plpgsql
    AS 'BEGIN RETURN (SELECT count(*) FROM all_rows); END';
CREATE FUNCTION volatile_count() RETURNS bigint LANGUAGE sql
    AS 'SELECT count(*) FROM all_rows';
};

use constant SETTINGS => SLOT_SETTINGS . q{
enable_indexscan = off
enable_bitmapscan = off
lock_timeout = 1ms
};

1;
