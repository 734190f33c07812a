-- Declared types and roles. Plans and writers work from a copy, which they check by its version.

CREATE TABLE declared_type (
    name text COLLATE "C" PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('entity', 'relation')),
    parents text[] COLLATE "C" NOT NULL,
    abstract boolean NOT NULL,
    ancestors text[] COLLATE "C" NOT NULL
);

CREATE TABLE declared_role (
    type text COLLATE "C" NOT NULL,
    ordinal integer NOT NULL CHECK (ordinal IN (0, 1)),     -- the source, or the target
    name text COLLATE "C" NOT NULL,
    player text COLLATE "C" NOT NULL,
    min bigint NOT NULL,
    max bigint,
    PRIMARY KEY (type, ordinal)
);

-- Writers hold this table in ROW SHARE mode, and whoever changes a declaration in EXCLUSIVE mode.
CREATE TABLE declaration_state (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Random, so that neither a rollback nor a graph made anew can give one a second meaning.
    version text NOT NULL DEFAULT '',
    recorded text[] COLLATE "C" NOT NULL DEFAULT '{}'       -- the names that have history on
);
INSERT INTO declaration_state DEFAULT VALUES;

-- A relationship type and all its subtypes.
CREATE FUNCTION family(root text) RETURNS text[] STABLE RETURN
    root || ARRAY(SELECT name FROM declared_type WHERE kind = 'relation' AND root = ANY (ancestors));

CREATE FUNCTION list_declarations() RETURNS json STABLE RETURN (
    SELECT json_build_object(
        'version', version,
        'recorded', recorded,
        'types', (SELECT coalesce(json_object_agg(name, t ORDER BY name), '{}') FROM declared_type t),
        'roles', (SELECT coalesce(json_agg(r ORDER BY type, ordinal), '[]') FROM declared_role r))
    FROM declaration_state WHERE only_row);

CREATE FUNCTION refuse_outdated() RETURNS void LANGUAGE plpgsql PARALLEL SAFE AS $$
BEGIN
    RAISE SQLSTATE '40D01' USING MESSAGE = 'The declared types changed while the query ran.';
END $$;

-- Keep the declarations as they are until this transaction ends.
CREATE FUNCTION hold_declarations(expected text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    LOCK declaration_state IN ROW SHARE MODE;
    PERFORM refuse_outdated() FROM declaration_state WHERE only_row AND version <> expected;
END $$;

-- Writers queue behind a waiting lock, so this gives up soon.
CREATE FUNCTION try_lock_declarations() RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET lock_timeout = '100ms' AS $$
BEGIN
    LOCK declaration_state IN EXCLUSIVE MODE;
    RETURN true;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN false;
END $$;

CREATE FUNCTION announce_declarations() RETURNS void BEGIN ATOMIC
    UPDATE declaration_state SET version = gen_random_uuid();
    INSERT INTO change (counts, touched, rules_changed) VALUES ('{}', '{}', true);
END;

CREATE FUNCTION replace_declarations(types jsonb, roles jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM announce_declarations();
    DELETE FROM declared_type;
    DELETE FROM declared_role;
    INSERT INTO declared_type SELECT * FROM jsonb_populate_recordset(NULL::declared_type, types);
    INSERT INTO declared_role SELECT * FROM jsonb_populate_recordset(NULL::declared_role, roles);
END $$;

CREATE FUNCTION refuse_breach(template text, VARIADIC parts text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE check_violation USING MESSAGE = format(template, VARIADIC parts);
END $$;

-- The relationships of some types that have a node at one end.
CREATE FUNCTION playing(player bigint, ordinal integer, types text[]) RETURNS TABLE (id bigint)
STABLE BEGIN ATOMIC
    SELECT id FROM relationship WHERE ordinal = 0 AND source = player AND type = ANY (types)
    UNION ALL
    SELECT id FROM relationship WHERE ordinal = 1 AND target = player AND type = ANY (types);
END;

-- Fail if these nodes, or their relationships, do not have the labels that they must.
CREATE FUNCTION check_declared_nodes(ids bigint[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    played declared_role;
    types text[];
BEGIN
    PERFORM CASE WHEN n.labels @> t.ancestors
        THEN refuse_breach('Node(%s) has the abstract label `%s`, and none of its subtypes.',
                           n.id::text, t.name)
        ELSE refuse_breach('Node(%s) with label `%s` must also have the labels it extends: `%s`.',
                           n.id::text, t.name, array_to_string(t.ancestors, '`, `')) END
    FROM (SELECT min(id), labels FROM node WHERE id = ANY (ids) GROUP BY labels) AS n(id, labels),
         LATERAL (SELECT * FROM declared_type WHERE name = ANY (labels) AND kind = 'entity') AS t
    WHERE NOT n.labels @> t.ancestors OR t.abstract AND NOT EXISTS (
        SELECT FROM declared_type WHERE name = ANY (n.labels) AND t.name = ANY (ancestors));

    FOR played IN SELECT * FROM declared_role LOOP
        types := family(played.type);
        PERFORM refuse_breach('Node(%s) is the `%s` of Relationship(%s), and needs the label `%s`.',
                              n.id::text, played.name, r.id::text, played.player)
        FROM (SELECT id FROM node WHERE id = ANY (ids) AND played.player <> ALL (labels)) AS n,
             LATERAL (SELECT id FROM playing(n.id, played.ordinal, types) LIMIT 1) AS r;
    END LOOP;
END $$;

-- Fail if these relationships have an abstract type, a wrong end or an end with too many.
CREATE FUNCTION check_declared_relationships(ids bigint[], contended boolean) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    played declared_role;
    types text[];
    players bigint[];
BEGIN
    PERFORM refuse_breach('Relationship(%s) has the abstract type `%s`. Use one of its subtypes.',
                          id::text, type)
    FROM relationship WHERE id = ANY (ids) AND (type = ANY (
        ARRAY(SELECT name FROM declared_type WHERE abstract AND kind = 'relation'))) IS TRUE;

    FOR played IN SELECT * FROM declared_role ORDER BY type, ordinal LOOP
        types := family(played.type);
        players := ARRAY(SELECT DISTINCT CASE played.ordinal WHEN 0 THEN source ELSE target END
                         FROM relationship WHERE id = ANY (ids) AND (type = ANY (types)) IS TRUE);
        CONTINUE WHEN players = '{}';
        PERFORM refuse_breach('Node(%s) cannot be the `%s` of `%s`, as it lacks the label `%s`.',
                              id::text, played.name, played.type, played.player)
        FROM node WHERE id = ANY (players) AND played.player <> ALL (labels);

        CONTINUE WHEN played.max IS NULL;
        IF contended THEN  -- of two writers, the second counts once the first has committed
            PERFORM FROM node WHERE id = ANY (players) ORDER BY id FOR NO KEY UPDATE;
        END IF;
        PERFORM refuse_breach('Node(%s) is the `%s` of more `%s` relationships than the max of %s.',
                              player::text, played.name, played.type, played.max::text)
        FROM unnest(players) AS player
        WHERE (SELECT true FROM playing(player, played.ordinal, types) OFFSET played.max LIMIT 1);
    END LOOP;
END $$;

-- The same for all the instances of a type, while no other transaction writes.
CREATE FUNCTION check_declared_type(name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    types text[] := family(name);
BEGIN
    PERFORM check_declared_nodes(ARRAY(SELECT id FROM node WHERE labels @> ARRAY[name]));
    PERFORM check_declared_relationships(
        ARRAY(SELECT id FROM relationship WHERE type = ANY (types)), false);
END $$;

REVOKE EXECUTE ON FUNCTION hold_declarations, try_lock_declarations, announce_declarations,
    replace_declarations, check_declared_nodes, check_declared_relationships, check_declared_type
FROM PUBLIC;
