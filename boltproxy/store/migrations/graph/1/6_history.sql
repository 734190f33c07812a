-- The past states of entities, and where entities came from.

CREATE TABLE history (
    id bigint NOT NULL,
    recorded_at timestamptz NOT NULL,
    entity text COLLATE "C" NOT NULL,       -- NODE or RELATIONSHIP
    -- i, u, d: inserted, updated, deleted. b, e: recording began, or ended, while it existed.
    op "char" NOT NULL,
    labels text[] COLLATE "C",              -- or the type; these three are null for d and e
    properties jsonb,
    embeddings jsonb,
    PRIMARY KEY (id, entity, recorded_at)
);
ALTER TABLE history ALTER embeddings SET STORAGE EXTERNAL;

CREATE TABLE history_setting (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    retention_days double precision CHECK (retention_days BETWEEN 0 AND 1e6)    -- null: for ever
);
INSERT INTO history_setting DEFAULT VALUES;

CREATE TABLE provenance (
    id bigint NOT NULL,
    entity text COLLATE "C" NOT NULL,
    source jsonb NOT NULL,
    confidence double precision,
    author jsonb,
    ingested_at timestamptz NOT NULL,
    PRIMARY KEY (id, entity)
);

-- Whether the entity exists, as far as the caller may see. Its ends must show too.
CREATE FUNCTION is_visible(entity text, entity_id bigint) RETURNS boolean STABLE RETURN
    CASE entity WHEN 'NODE' THEN EXISTS (SELECT FROM node WHERE id = entity_id)
    ELSE EXISTS (SELECT FROM relationship r WHERE id = entity_id
                 AND (SELECT true FROM node WHERE id = r.source)
                 AND (SELECT true FROM node WHERE id = r.target)) END;

-- No policy can judge a deleted entity, so its history is for those whom no policy binds.
ALTER TABLE history ENABLE ROW LEVEL SECURITY;
CREATE POLICY visible ON history USING (
    NOT (row_security_active('node'::regclass) OR row_security_active('relationship'::regclass))
        AND has_table_privilege('node'::regclass, 'SELECT')
        AND has_table_privilege('relationship'::regclass, 'SELECT')
    OR is_visible(entity, id));
ALTER TABLE provenance ENABLE ROW LEVEL SECURITY;
CREATE POLICY visible ON provenance USING (is_visible(entity, id));

CREATE VIEW any_entity WITH (security_invoker) AS
    SELECT 'NODE' AS entity, id, labels, properties, embeddings FROM node
    UNION ALL SELECT 'RELATIONSHIP', id, ARRAY[type], properties, embeddings FROM relationship;

-- Add a version for each of these entities that is not as its latest version has it.
CREATE FUNCTION add_versions(
    kind text, covered text[], created bigint[], changed bigint[], stamp timestamptz
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF changed IS NULL THEN
        changed := ARRAY(SELECT id FROM any_entity WHERE entity = kind AND labels && covered
                         UNION SELECT id FROM history WHERE entity = kind
                         EXCEPT SELECT unnest(created));
    END IF;
    IF created <> '{}' THEN
        INSERT INTO history
        SELECT id, stamp, kind, 'i', labels, properties, embeddings FROM any_entity
        WHERE entity = kind AND id = ANY (created) AND (labels && covered) IS TRUE;
    END IF;
    IF changed <> '{}' THEN
        INSERT INTO history
        -- The versions of one entity keep their order even if the clock is set back.
        SELECT named.id, greatest(stamp, latest.recorded_at + '1 microsecond'), kind, verdict.op,
               CASE WHEN verdict.op <> 'e' THEN present.labels END,
               CASE WHEN verdict.op <> 'e' THEN present.properties END,
               CASE WHEN verdict.op <> 'e' THEN present.embeddings END
        FROM unnest(changed) AS named(id)
        LEFT JOIN LATERAL (SELECT * FROM any_entity WHERE entity = kind AND id = named.id LIMIT 1)
            AS present ON true
        LEFT JOIN LATERAL (SELECT * FROM history WHERE entity = kind AND id = named.id
                           ORDER BY recorded_at DESC LIMIT 1) AS latest ON true,
        LATERAL (SELECT CASE
            WHEN latest.labels IS NULL THEN CASE WHEN present.labels && covered THEN 'b' END
            WHEN present.id IS NULL THEN 'd'
            WHEN NOT present.labels && covered THEN 'e'
            -- As text, because jsonb takes 1 for 1.0.
            WHEN present.properties <> latest.properties OR present.labels <> latest.labels
                OR present.properties::text <> latest.properties::text
                OR present.embeddings::text <> latest.embeddings::text THEN 'u'
            END::"char" OFFSET 0) AS verdict(op)
        WHERE verdict.op IS NOT NULL;
    END IF;
END $$;

-- The last thing that a transaction does. NULL for what changed means that anything may have.
CREATE FUNCTION record_history(
    created_nodes bigint[], changed_nodes bigint[],
    created_relationships bigint[], changed_relationships bigint[]
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    names text[] := (SELECT recorded FROM declaration_state WHERE only_row);
    stamp timestamptz;
BEGIN
    SET CONSTRAINTS ALL IMMEDIATE;
    stamp := clock_timestamp();
    PERFORM add_versions('NODE', names, created_nodes, changed_nodes, stamp);
    IF (created_relationships || changed_relationships) <> '{}' OR changed_relationships IS NULL THEN
        names := names || ARRAY(
            SELECT name FROM declared_type WHERE kind = 'relation' AND ancestors && names);
        PERFORM add_versions(
            'RELATIONSHIP', names, created_relationships, changed_relationships, stamp);
    END IF;
END $$;

-- These two have only their caller's rights, which must be the owner's.
CREATE FUNCTION set_recorded(names text[]) RETURNS void BEGIN ATOMIC
    SELECT announce_declarations();
    UPDATE declaration_state SET recorded = names;
END;

-- Drop the versions that no time since the cutoff needs, and say how many.
CREATE FUNCTION prune_history(cutoff timestamptz) RETURNS bigint
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    dropped bigint;
BEGIN
    DELETE FROM history old WHERE recorded_at <= cutoff AND (labels IS NULL OR (
        SELECT true FROM history WHERE id = old.id AND entity = old.entity
            AND recorded_at > old.recorded_at AND recorded_at <= cutoff LIMIT 1));
    GET DIAGNOSTICS dropped = ROW_COUNT;
    RETURN dropped;
END $$;

REVOKE EXECUTE ON FUNCTION add_versions, record_history, set_recorded, prune_history FROM PUBLIC;
