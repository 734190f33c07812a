CREATE TABLE node (
    id bigint PRIMARY KEY,
    labels text[] COLLATE "C" NOT NULL,
    properties jsonb NOT NULL,
    embeddings jsonb
);
ALTER TABLE node ALTER embeddings SET STORAGE EXTERNAL;
-- Every search reads the whole pending list, so it is kept as short as it can be.
CREATE INDEX node_labels ON node USING gin (labels) WITH (gin_pending_list_limit = 64);

CREATE TABLE relationship (
    id bigint PRIMARY KEY,
    type text COLLATE "C" NOT NULL,
    source bigint NOT NULL,
    target bigint NOT NULL,
    properties jsonb NOT NULL,
    embeddings jsonb
);
ALTER TABLE relationship ALTER embeddings SET STORAGE EXTERNAL;
-- A hop tests its type in a collation that only these two have. Otherwise, with statistics that
-- know nothing of a new type, PostgreSQL would read all of that type for each hop.
-- The far end is a key, so that finding what joins two nodes does not depend on their degrees.
CREATE INDEX relationship_source ON relationship (source, type COLLATE "POSIX", target) INCLUDE (id);
CREATE INDEX relationship_target ON relationship (target, type COLLATE "POSIX", source) INCLUDE (id);
-- Where one node has most relationships, PostgreSQL would expect as many of every node, and read
-- the whole of the other end's index for each hop. So it is told to expect twenty.
ALTER TABLE relationship ALTER source SET (n_distinct = -0.05), ALTER target SET (n_distinct = -0.05);
CREATE INDEX relationship_type ON relationship (type);

-- Each value starts a block of ids, which one connection hands out.
CREATE SEQUENCE node_id MINVALUE 0 INCREMENT 256 OWNED BY node.id;
CREATE SEQUENCE relationship_id MINVALUE 0 INCREMENT 256 OWNED BY relationship.id;

-- Cypher's indexes and constraints. PostgreSQL's own index or trigger is named rule_<id>.
CREATE TABLE rule (
    -- A constraint's index goes by the id below its own.
    id integer GENERATED ALWAYS AS IDENTITY (START 4 INCREMENT 2) PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    type text NOT NULL,
    entity text NOT NULL CHECK (entity IN ('NODE', 'RELATIONSHIP')),
    labels text[] COLLATE "C" NOT NULL,
    keys text[] COLLATE "C" NOT NULL,
    options jsonb NOT NULL DEFAULT '{}',
    property_type text,
    allowed_types text[],
    subtypes text[] COLLATE "C" NOT NULL DEFAULT '{}'   -- further relationship types that it covers
);
INSERT INTO rule (id, name, type, entity, labels, keys) OVERRIDING SYSTEM VALUE VALUES
    (1, 'index_343aff4e', 'LOOKUP', 'NODE', '{}', '{}'),
    (2, 'index_f7700477', 'LOOKUP', 'RELATIONSHIP', '{}', '{}');

CREATE TABLE change (
    xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
    counts json NOT NULL,
    touched json NOT NULL,
    rules_changed boolean NOT NULL
);
CREATE INDEX change_xid ON change (xid);
-- It has no key, so a publication of all tables would otherwise forbid deleting from it.
ALTER TABLE change REPLICA IDENTITY FULL;

CREATE TABLE graph_state (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    format integer NOT NULL,
    schema_version bigint NOT NULL DEFAULT 0,
    shape text NOT NULL DEFAULT '',         -- a digest of what schema_version stands for
    horizon xid8 NOT NULL DEFAULT '0',      -- changes below this may have been folded
    totals json NOT NULL DEFAULT '{}'       -- the counts of the folded changes
);
INSERT INTO graph_state (format) VALUES (1);
