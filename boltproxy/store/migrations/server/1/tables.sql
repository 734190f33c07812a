-- What holds for every graph: limits, settings and the audit log. Only the owner has any grant.

CREATE TABLE role (
    name text COLLATE "C" PRIMARY KEY,
    limits jsonb NOT NULL
);

CREATE TABLE assignment (
    username text COLLATE "C" PRIMARY KEY,
    role text COLLATE "C" NOT NULL REFERENCES role ON DELETE CASCADE
);

CREATE TABLE setting (
    key text COLLATE "C" PRIMARY KEY,
    value jsonb NOT NULL
);

-- One user's queries of about a second. A row for each would cost a tenth of a point read.
CREATE TABLE audit_batch (
    database text COLLATE "C" NOT NULL,
    principal text COLLATE "C" NOT NULL,
    login text COLLATE "C" NOT NULL,        -- not the principal, under impersonation
    first_at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    size integer NOT NULL,
    queries text[] NOT NULL,
    -- Each is [microseconds after first_at, place in queries, rows, microseconds taken, code].
    entries json NOT NULL
);
CREATE INDEX audit_batch_time ON audit_batch (last_at);
CREATE INDEX audit_batch_principal ON audit_batch (principal, last_at);
ALTER TABLE audit_batch REPLICA IDENTITY FULL;  -- or a publication would forbid pruning it

CREATE VIEW audit AS
    SELECT first_at + (entry ->> 0)::bigint * interval '1 microsecond' AS at,
           database, principal, login,
           queries[(entry ->> 1)::integer + 1] AS query,
           (entry ->> 2)::bigint AS rows_out,
           (entry ->> 3)::float8 / 1000 AS duration_ms,
           entry ->> 4 AS error_code,
           last_at AS batch_last_at
    FROM audit_batch, json_array_elements(entries) AS entry;

CREATE TABLE server_state (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    format integer NOT NULL
);
INSERT INTO server_state (format) VALUES (1);
