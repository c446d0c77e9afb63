# The tables of SnapcacheSlow.  Each has the columns id, n and pad, and its rows
# are shared out by id, so that nobody waits for a row lock:
#
#	1 to 8		the actor and the churner, which skips those that are locked
#	9			the actor
#	10			nobody
#	11 to 13	one bystander each
#	from 100	whoever has inserted it; the churner and the actor delete them

package SnapcacheSlow::Schema;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';

our @EXPORT = qw(TABLES PLAIN_TABLES SPARE_TABLE HOT_KEYS LAST_KEY BYSTANDER_KEYS FIRST_NEW_KEY SCHEMA SETTINGS);

use constant HOT_KEYS => 8;
use constant LAST_KEY => 13;
use constant BYSTANDER_KEYS => 11 .. LAST_KEY;
use constant FIRST_NEW_KEY => 100;

# Those that any kind of statement may use
use constant PLAIN_TABLES => qw(narrow wide indexed);

use constant LISTED_TABLES => (PLAIN_TABLES, qw(parent child ruled triggered archive owned parted));
use constant TABLES => (LISTED_TABLES, qw(unlisted owner));

# Where removals are awaited beside a statement that holds its own table
use constant SPARE_TABLE => 'triggered';

use constant SCHEMA => join '', (
	map {
		"CREATE TABLE $_ (id int PRIMARY KEY, n int DEFAULT 0, pad text DEFAULT repeat('x', 600))"
		  . ($_ eq 'parted' ? ' PARTITION BY RANGE (id);' : ';')
	} TABLES),
  q{
CREATE TABLE first_part PARTITION OF parted FOR VALUES FROM (1) TO (100);
CREATE TABLE second_part PARTITION OF parted DEFAULT;
ALTER TABLE narrow ALTER pad SET DEFAULT '';
ALTER TABLE wide ALTER pad SET DEFAULT repeat('x', 1000);
CREATE INDEX ON indexed (n);
ALTER TABLE child ADD parent int REFERENCES parent;
ALTER TABLE archive DROP CONSTRAINT archive_pkey;
ALTER TABLE owned ADD FOREIGN KEY (id) REFERENCES owner ON DELETE CASCADE ON UPDATE CASCADE;

CREATE FUNCTION wait_as_constant(bigint) RETURNS void IMMUTABLE LANGUAGE internal
    AS 'pg_advisory_xact_lock_shared_int8';
CREATE FUNCTION wait_in_sql(gate int) RETURNS text LANGUAGE sql
    AS $$ SELECT pg_advisory_xact_lock_shared(gate); SELECT '' $$;
CREATE FUNCTION wait_in_plpgsql(gate int) RETURNS text LANGUAGE plpgsql
    AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(gate); RETURN ''; END $$;

-- For rules and triggers, which cannot be told their gate in the statement
CREATE FUNCTION chosen_gate() RETURNS int STABLE RETURN current_setting('test.gate')::int;

CREATE FUNCTION archive(id int, n int) RETURNS void LANGUAGE sql
    AS 'INSERT INTO archive VALUES (id, n)';

CREATE FUNCTION count_around_gate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.n := (SELECT sum(n) % 1000 FROM triggered);
    PERFORM pg_advisory_xact_lock_shared(chosen_gate());
    NEW.n := NEW.n + (SELECT sum(n) % 1000 FROM triggered);
    RETURN NEW;
END $$;
CREATE TRIGGER slow BEFORE UPDATE ON triggered FOR EACH ROW EXECUTE FUNCTION count_around_gate();

CREATE FUNCTION stop_at_gate() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(chosen_gate()); RETURN NULL; END';
CREATE TRIGGER slow BEFORE UPDATE OR DELETE ON owned EXECUTE FUNCTION stop_at_gate();
}, (
	map { qq{
CREATE RULE on_delete AS ON DELETE TO $_ DO ALSO SELECT archive(OLD.id, OLD.n)
    WHERE (SELECT pg_advisory_xact_lock_shared(chosen_gate()) IS NOT NULL);
CREATE RULE on_update AS ON UPDATE TO $_ DO ALSO (
    SELECT OLD.id, OLD.n WHERE (SELECT pg_advisory_xact_lock_shared(chosen_gate()) IS NOT NULL);
    INSERT INTO archive VALUES (OLD.id, OLD.n));
} } qw(ruled unlisted)),
  (map { "SELECT snapcache_prune_add('$_');" } LISTED_TABLES);

use constant SETTINGS => q{
snapcache.debug_prune_min_age = 0
client_min_messages = error
jit = off
test.result = ''
max_parallel_workers_per_gather = 0
};

1;
