\restrict boltproxy

-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA boltproxy_server;

CREATE SCHEMA graph_neo4j;

CREATE FUNCTION graph_neo4j.add_rule(definition jsonb, concurrent boolean) RETURNS json
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $_$
DECLARE
    r rule := jsonb_populate_record(NULL::rule, definition);
    entities text := CASE r.entity WHEN 'NODE' THEN 'node' ELSE 'relationship' END;
    checked boolean := r.type IN ('KEY', 'EXISTS', 'TYPE');
    offenders bigint[];
    build text;
BEGIN
    IF checked THEN
        EXECUTE format(
            'SELECT ARRAY[id] FROM %I WHERE %s AND breaks(properties, $1, $2) LIMIT 1',
            entities, rule_predicate(r, '')) INTO offenders USING r.keys, r.allowed_types;
        IF offenders IS NOT NULL THEN
            RETURN json_build_object('offenders', offenders);
        END IF;
    END IF;

    r.id := nextval('rule_id_seq');
    IF concurrent AND r.type IN ('RANGE', 'TEXT', 'POINT') THEN
        build := index_statement(r, 'CONCURRENTLY');
    ELSIF index_statement(r, '') IS NOT NULL THEN
        BEGIN
            EXECUTE index_statement(r, '');
        EXCEPTION WHEN unique_violation THEN
            EXECUTE format(
                'SELECT (array_agg(id ORDER BY id))[1:2] FROM %1$I WHERE %2$s AND %3$s IS NOT NULL
                 GROUP BY %3$s HAVING count(*) > 1 LIMIT 1',
                entities, rule_predicate(r, ''), rule_digest(r, 0)) INTO offenders;
            RETURN json_build_object('offenders', offenders);
        END;
    END IF;
    IF checked THEN
        EXECUTE format(
            'CREATE CONSTRAINT TRIGGER rule_%1$s AFTER INSERT OR UPDATE ON %2$I
             DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
             WHEN (%3$s AND breaks(NEW.properties, %4$L, %5$L))
             EXECUTE FUNCTION recheck_rule(%1$s)',
            r.id, entities, rule_predicate(r, 'NEW.'), r.keys, r.allowed_types);
    END IF;
    INSERT INTO rule OVERRIDING SYSTEM VALUE SELECT r.*;
    INSERT INTO change (counts, touched, rules_changed) VALUES ('{}', '{}', true);
    RETURN json_build_object('build', build);
END $_$;

CREATE FUNCTION graph_neo4j.add_versions(kind text, covered text[], created bigint[], changed bigint[], stamp timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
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

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE graph_neo4j.change (
    xid xid8 DEFAULT pg_current_xact_id() NOT NULL,
    counts json NOT NULL,
    touched json NOT NULL,
    rules_changed boolean NOT NULL
);

ALTER TABLE ONLY graph_neo4j.change REPLICA IDENTITY FULL;

CREATE TABLE graph_neo4j.declaration_state (
    only_row boolean DEFAULT true NOT NULL,
    version text DEFAULT ''::text NOT NULL,
    recorded text[] DEFAULT '{}'::text[] NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT declaration_state_only_row_check CHECK (only_row)
);

CREATE FUNCTION graph_neo4j.announce_declarations() RETURNS void
    LANGUAGE sql
    BEGIN ATOMIC
 UPDATE graph_neo4j.declaration_state SET version = gen_random_uuid();
 INSERT INTO graph_neo4j.change (counts, touched, rules_changed)
   VALUES ('{}'::json, '{}'::json, true);
END;

CREATE FUNCTION graph_neo4j.append_change(counts json, touched json) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
BEGIN
    INSERT INTO change (counts, touched, rules_changed) VALUES (counts, touched, false);
END $$;

CREATE FUNCTION graph_neo4j.compound_type_name(v jsonb) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
BEGIN
    RETURN CASE
        WHEN jsonb_typeof(v) = 'array' THEN 'LIST<' || coalesce(type_name(v -> 0), 'NOTHING') || '>'
        WHEN v ? 'head' THEN 'LIST<FLOAT>'
        WHEN v ? 'datetime' THEN 'ZONED DATETIME'
        WHEN v ? 'date' THEN 'DATE'
        WHEN v ? 'localdatetime' THEN 'LOCAL DATETIME'
        WHEN v ? 'localtime' THEN 'LOCAL TIME'
        WHEN v ? 'time' THEN 'ZONED TIME'
        WHEN v ? 'duration' THEN 'DURATION'
        WHEN v ? 'point' THEN 'POINT'
        WHEN v ? 'string' THEN 'STRING'
        WHEN v ? 'float' THEN 'FLOAT'
        WHEN v ->> 'bytes' = '' THEN 'LIST<NOTHING>'
        WHEN v ? 'bytes' THEN 'LIST<INTEGER>'
    END;
END $$;

CREATE FUNCTION graph_neo4j.type_name(v jsonb) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE jsonb_typeof(v) WHEN 'string'::text THEN 'STRING'::text WHEN 'number'::text THEN CASE scale((v)::numeric) WHEN 0 THEN 'INTEGER'::text ELSE 'FLOAT'::text END WHEN 'boolean'::text THEN 'BOOLEAN'::text ELSE graph_neo4j.compound_type_name(v) END;

CREATE FUNCTION graph_neo4j.breaks(properties jsonb, keys text[], allowed_types text[]) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN (allowed_types IS NULL) THEN (NOT (properties ?& keys)) ELSE (graph_neo4j.type_name((properties -> (keys)[1])) <> ALL (allowed_types)) END;

CREATE FUNCTION graph_neo4j.calendar_key(iso text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ((((("left"(split_part(iso, 'T'::text, 1), '-6'::integer))::bigint + '3000000000'::bigint))::text || "right"(split_part(iso, 'T'::text, 1), 6)) || rtrim(split_part(iso, 'T'::text, 2), 'Z'::text));

CREATE FUNCTION graph_neo4j.check_declared_nodes(ids bigint[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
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

CREATE FUNCTION graph_neo4j.check_declared_relationships(ids bigint[], contended boolean) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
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

CREATE FUNCTION graph_neo4j.check_declared_type(name text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
DECLARE
    types text[] := family(name);
BEGIN
    PERFORM check_declared_nodes(ARRAY(SELECT id FROM node WHERE labels @> ARRAY[name]));
    PERFORM check_declared_relationships(
        ARRAY(SELECT id FROM relationship WHERE type = ANY (types)), false);
END $$;

CREATE FUNCTION graph_neo4j.compare(a jsonb, b jsonb) RETURNS integer
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
DECLARE
    left_key text COLLATE "C" := sort_key(a);
    right_key text COLLATE "C" := sort_key(b);
    verdict integer;
BEGIN
    IF left(left_key, 1) <> left(right_key, 1) OR left_key IN ('Z', 'V5') OR right_key = 'V5' THEN
        RETURN NULL;
    ELSIF left(left_key, 1) = 'A' THEN
        a := elements(a);
        b := elements(b);
        FOR i IN 0 .. least(jsonb_array_length(a), jsonb_array_length(b)) - 1 LOOP
            verdict := compare(a -> i, b -> i);
            IF verdict IS DISTINCT FROM 0 THEN
                RETURN verdict;
            END IF;
        END LOOP;
        RETURN sign(jsonb_array_length(a) - jsonb_array_length(b));
    ELSIF left(left_key, 1) IN ('B', 'H') THEN
        RETURN CASE WHEN a = b THEN 0 END;
    END IF;
    RETURN (left_key > right_key)::integer - (left_key < right_key)::integer;
END $$;

CREATE FUNCTION graph_neo4j.compound_equal(a jsonb, b jsonb) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
DECLARE
    verdict boolean := true;
BEGIN
    IF a = 'null' OR b = 'null' THEN
        RETURN NULL;
    ELSIF (jsonb_typeof(a) = 'array' OR a -> 'bytes' IS NOT NULL)
        AND (jsonb_typeof(b) = 'array' OR b -> 'bytes' IS NOT NULL) THEN
        a := elements(a);
        b := elements(b);
        IF jsonb_array_length(a) <> jsonb_array_length(b) THEN
            RETURN false;
        END IF;
        FOR i IN 0 .. jsonb_array_length(a) - 1 LOOP
            verdict := verdict AND equal(a -> i, b -> i);
            EXIT WHEN NOT verdict;
        END LOOP;
        RETURN verdict;
    END IF;
    RETURN a = b AND a <> '{"float": "NaN"}';
END $$;

CREATE FUNCTION graph_neo4j.compound_key(v jsonb, signed_zero boolean) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
DECLARE
    parts jsonb;
BEGIN
    IF jsonb_typeof(v) = 'array' THEN
        -- Each element ends with \1\1, which the escape leaves below all else.
        RETURN 'A' || coalesce((
            SELECT string_agg(
                replace(value_key(item, signed_zero), E'\1', E'\1\2') || E'\1\1', '' ORDER BY i)
            FROM jsonb_array_elements(v) WITH ORDINALITY AS items(item, i)), '');
    ELSIF v ? 'datetime' THEN
        RETURN 'C' || calendar_key(v ->> 'datetime') || ' '
            || ((v -> 'offset')::integer + 200000)::text || coalesce(v ->> 'zone', '');
    ELSIF v ? 'date' THEN
        RETURN 'E' || calendar_key(v ->> 'date');
    ELSIF v ? 'localdatetime' THEN
        RETURN 'D' || calendar_key(v ->> 'localdatetime');
    ELSIF v ? 'localtime' THEN
        RETURN 'G' || (v ->> 'localtime');
    ELSIF v ? 'time' THEN
        RETURN 'F' || number_key(
                left(v ->> 'time', 2)::integer * 3600 + substr(v ->> 'time', 4, 2)::integer * 60
                + substr(v ->> 'time', 7)::numeric - (v -> 'offset')::integer)
            || ' ' || number_key((v -> 'offset')::numeric);
    ELSIF v ? 'duration' THEN
        parts := v -> 'duration';
        RETURN 'H' || number_key((parts -> 0)::numeric * 2629746 + (parts -> 1)::numeric * 86400
                + (parts -> 2)::numeric + (parts -> 3)::numeric * 0.000000001)
            || ' ' || number_key((parts -> 0)::numeric) || number_key((parts -> 1)::numeric);
    ELSIF v ? 'point' THEN
        RETURN 'B' || number_key((v -> 'srid')::numeric) || compound_key(v -> 'point', signed_zero);
    ELSIF v ? 'string' THEN
        RETURN 'S' || (v ->> 'string');
    ELSIF v ? 'float' THEN
        RETURN CASE v ->> 'float' WHEN '-Infinity' THEN 'V0' WHEN 'Infinity' THEN 'V4'
                                  ELSE 'V5' END;
    ELSIF v ? 'embedding' THEN
        -- A marker has no place in the order, but its key tells it from every other value.
        RETURN compound_key(v -> 'head', signed_zero) || '#' || (v ->> 'embedding');
    END IF;
    RETURN coalesce(compound_key(elements(v), signed_zero), 'Z');
END $$;

CREATE FUNCTION graph_neo4j.compound_less(a jsonb, b jsonb, or_equal boolean) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
DECLARE
    verdict integer := compare(a, b);
BEGIN
    IF verdict IS NULL AND left(index_key(a), 1) = 'V' AND left(index_key(b), 1) = 'V' THEN
        RETURN false;
    ELSIF NOT or_equal AND coalesce(a -> 'point', a -> 'duration') IS NOT NULL THEN
        RETURN NULL;
    END IF;
    RETURN verdict < or_equal::integer;
END $$;

CREATE FUNCTION graph_neo4j.count_attached(ids bigint[]) RETURNS bigint
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
BEGIN
    RETURN (SELECT count(*) FROM relationship WHERE source = ANY (ids) OR target = ANY (ids));
END $$;

CREATE FUNCTION graph_neo4j.dangling(ids bigint[]) RETURNS SETOF bigint
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
BEGIN
    RETURN QUERY
    SELECT named.id
    FROM (SELECT source FROM relationship WHERE source = ANY (ids)
          UNION SELECT target FROM relationship WHERE target = ANY (ids)) AS named(id)
    WHERE (SELECT true FROM node WHERE node.id = named.id) IS NULL;
END $$;

CREATE FUNCTION graph_neo4j.digest(v jsonb) RETURNS bytea
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
BEGIN
    RETURN CASE WHEN NOT (v @> '{"float": "NaN"}' OR v @> '[{"float": "NaN"}]') THEN
        substr(sha256(decode(replace(value_key(v, false), E'\\', E'\\\\'), 'escape')), 1, 16)
    END;
END $$;

CREATE FUNCTION graph_neo4j.drop_rule(rule_id integer) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    SET client_min_messages TO 'warning'
    AS $$
DECLARE
    r rule;
BEGIN
    DELETE FROM rule WHERE id = rule_id RETURNING * INTO STRICT r;
    EXECUTE format('DROP INDEX IF EXISTS rule_%s', r.id);
    EXECUTE format('DROP TABLE IF EXISTS vectors_%s', r.id);  -- a vector index's copy for HNSW
    IF r.type IN ('KEY', 'EXISTS', 'TYPE') THEN
        EXECUTE format('DROP TRIGGER rule_%s ON %I', r.id, lower(r.entity COLLATE "C"));
    END IF;
    INSERT INTO change (counts, touched, rules_changed) VALUES ('{}', '{}', true);
END $$;

CREATE FUNCTION graph_neo4j.elements(v jsonb) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path TO 'graph_neo4j', 'pg_temp'
    SET extra_float_digits TO '1'
    AS $$
DECLARE
    packed bytea := decode(coalesce(v ->> 'bytes', v ->> 'float32', v ->> 'float64'), 'base64');
    width integer := CASE WHEN v ? 'float32' THEN 4 ELSE 8 END;
    fraction_bits integer := CASE width WHEN 4 THEN 23 ELSE 52 END;
    bias integer := CASE width WHEN 4 THEN 127 ELSE 1023 END;
    numbers numeric[] := '{}';
    bits bigint;
    exponent integer;
    fraction bigint;
    zeros integer := 0;
BEGIN
    IF packed IS NULL THEN
        RETURN CASE WHEN jsonb_typeof(v) = 'array' THEN v END;
    ELSIF v ? 'bytes' THEN
        FOR i IN 0 .. length(packed) - 1 LOOP
            numbers[i + 1] := (get_byte(packed, i) + 128) % 256 - 128;
        END LOOP;
        RETURN to_jsonb(numbers);
    END IF;
    FOR i IN 1 .. length(packed) / width LOOP
        bits := 0;
        FOR b IN 1 .. width LOOP
            bits := (bits << 8) | get_byte(packed, i * width - b);
        END LOOP;
        exponent := (bits >> fraction_bits) & (2 * bias + 1);
        fraction := bits & ((1::bigint << fraction_bits) - 1);
        IF exponent > 0 THEN
            fraction := fraction + (1::bigint << fraction_bits);
        END IF;
        IF get_byte(packed, i * width - 1) > 127 THEN
            fraction := -fraction;
        END IF;
        IF fraction = 0 THEN
            numbers[i] := v -> 'zeros' -> zeros;
            zeros := zeros + 1;
        ELSE  -- by way of text, to get the shortest digits, which an unpacked list holds
            numbers[i] :=
                (fraction * 2::float8 ^ (greatest(exponent, 1) - bias - fraction_bits))::text;
        END IF;
    END LOOP;
    RETURN to_jsonb(numbers);
END $$;

CREATE FUNCTION graph_neo4j.equal(a jsonb, b jsonb) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN (jsonb_typeof(a) = ANY (ARRAY['string'::text, 'number'::text, 'boolean'::text])) THEN (a = NULLIF(b, 'null'::jsonb)) ELSE graph_neo4j.compound_equal(a, b) END;

CREATE TABLE graph_neo4j.declared_type (
    name text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    parents text[] NOT NULL COLLATE pg_catalog."C",
    abstract boolean NOT NULL,
    ancestors text[] NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT declared_type_kind_check CHECK ((kind = ANY (ARRAY['entity'::text, 'relation'::text])))
);

CREATE FUNCTION graph_neo4j.family(root text) RETURNS text[]
    LANGUAGE sql STABLE
    RETURN (root || ARRAY(SELECT declared_type.name FROM graph_neo4j.declared_type WHERE ((declared_type.kind = 'relation'::text) AND (family.root = ANY (declared_type.ancestors)))));

CREATE FUNCTION graph_neo4j.hold_declarations(expected text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
BEGIN
    LOCK declaration_state IN ROW SHARE MODE;
    PERFORM refuse_outdated() FROM declaration_state WHERE only_row AND version <> expected;
END $$;

CREATE FUNCTION graph_neo4j.number_key(n numeric) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN (abs(n) < '10000000000000000000'::numeric) THEN (trim_scale((n + '20000000000000000000'::numeric)))::text ELSE (CASE WHEN (n < (0)::numeric) THEN '0'::text ELSE '3'::text END || (trim_scale((n + '2000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'::numeric)))::text) END;

CREATE FUNCTION graph_neo4j.value_key(v jsonb, signed_zero boolean, abridged boolean DEFAULT false) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE jsonb_typeof(v) WHEN 'string'::text THEN ('S'::text || (v #>> '{}'::text[])) WHEN 'number'::text THEN CASE WHEN (signed_zero AND (v = '0'::jsonb) AND (scale((v)::numeric) = 2)) THEN 'V19999999999999999999:'::text ELSE ('V'::text || graph_neo4j.number_key((v)::numeric)) END WHEN 'boolean'::text THEN ('T'::text || (v #>> '{}'::text[])) ELSE graph_neo4j.compound_key(COALESCE(CASE WHEN abridged THEN (v -> 'head'::text) ELSE NULL::jsonb END, v), signed_zero) END;

CREATE FUNCTION graph_neo4j.index_key(v jsonb) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN "left"(graph_neo4j.value_key(v, false, abridged => true), 160);

CREATE TABLE graph_neo4j.rule (
    id integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    entity text NOT NULL,
    labels text[] NOT NULL COLLATE pg_catalog."C",
    keys text[] NOT NULL COLLATE pg_catalog."C",
    options jsonb DEFAULT '{}'::jsonb NOT NULL,
    property_type text,
    allowed_types text[],
    subtypes text[] DEFAULT '{}'::text[] NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT rule_entity_check CHECK ((entity = ANY (ARRAY['NODE'::text, 'RELATIONSHIP'::text])))
);

CREATE FUNCTION graph_neo4j.rule_digest(r graph_neo4j.rule, indexed integer) RETURNS text
    LANGUAGE sql STABLE
    RETURN (SELECT format(CASE WHEN (count(*) <= rule_digest.indexed) THEN '(%s)'::text ELSE 'sha256(%s)'::text END, string_agg(format('%I.%s(properties -> %L)'::text, CURRENT_SCHEMA, CASE WHEN (keys.i <= rule_digest.indexed) THEN 'tiebreak'::text ELSE 'digest'::text END, keys.key), ' || '::text ORDER BY keys.i)) AS format FROM unnest((rule_digest.r).keys) WITH ORDINALITY keys(key, i));

CREATE FUNCTION graph_neo4j.rule_predicate(r graph_neo4j.rule, row_name text) RETURNS text
    LANGUAGE sql STABLE
    RETURN CASE (r).entity WHEN 'NODE'::text THEN format('%L = ANY (%slabels)'::text, (r).labels[1], row_name) ELSE format('%stype IN (%s)'::text, row_name, (SELECT string_agg(quote_literal(name.name), ', '::text) AS string_agg FROM unnest(((rule_predicate.r).labels[1] || (rule_predicate.r).subtypes)) name(name))) END;

CREATE FUNCTION graph_neo4j.index_statement(r graph_neo4j.rule, manner text) RETURNS text
    LANGUAGE sql STABLE
    RETURN (SELECT format('CREATE %s INDEX %s rule_%s ON %I.%I (%s) WHERE %s AND id <> -%s'::text, CASE WHEN ((index_statement.r).type = ANY (ARRAY['UNIQUE'::text, 'KEY'::text])) THEN 'UNIQUE'::text ELSE NULL::text END, index_statement.manner, (index_statement.r).id, CURRENT_SCHEMA, lower(((index_statement.r).entity COLLATE "C")), concat_ws(', '::text, string_agg(format('%I.index_key(properties -> %L) COLLATE "C"'::text, CURRENT_SCHEMA, keys.key), ', '::text ORDER BY keys.i), CASE WHEN ((index_statement.r).type = ANY (ARRAY['UNIQUE'::text, 'KEY'::text])) THEN graph_neo4j.rule_digest(index_statement.r, 4) ELSE NULL::text END), graph_neo4j.rule_predicate(index_statement.r, ''::text), ((index_statement.r).id - (((index_statement.r).type = ANY (ARRAY['UNIQUE'::text, 'KEY'::text])))::integer)) AS format FROM unnest((index_statement.r).keys[1:4]) WITH ORDINALITY keys(key, i) HAVING ((index_statement.r).type = ANY (ARRAY['RANGE'::text, 'TEXT'::text, 'POINT'::text, 'UNIQUE'::text, 'KEY'::text])));

CREATE FUNCTION graph_neo4j.is_secured_when_planned(relation regclass) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
    RETURN pg_catalog.row_security_active(relation);
END $$;

CREATE TABLE graph_neo4j.node (
    id bigint NOT NULL,
    labels text[] NOT NULL COLLATE pg_catalog."C",
    properties jsonb NOT NULL,
    embeddings jsonb
);
ALTER TABLE ONLY graph_neo4j.node ALTER COLUMN embeddings SET STORAGE EXTERNAL;

CREATE TABLE graph_neo4j.relationship (
    id bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    source bigint NOT NULL,
    target bigint NOT NULL,
    properties jsonb NOT NULL,
    embeddings jsonb
);
ALTER TABLE ONLY graph_neo4j.relationship ALTER COLUMN source SET (n_distinct=-0.05);
ALTER TABLE ONLY graph_neo4j.relationship ALTER COLUMN target SET (n_distinct=-0.05);
ALTER TABLE ONLY graph_neo4j.relationship ALTER COLUMN embeddings SET STORAGE EXTERNAL;

CREATE FUNCTION graph_neo4j.is_visible(entity text, entity_id bigint) RETURNS boolean
    LANGUAGE sql STABLE
    RETURN CASE entity WHEN 'NODE'::text THEN (EXISTS (SELECT FROM graph_neo4j.node WHERE (node.id = is_visible.entity_id))) ELSE (EXISTS (SELECT FROM graph_neo4j.relationship r WHERE ((r.id = is_visible.entity_id) AND (SELECT true FROM graph_neo4j.node WHERE (node.id = r.source)) AND (SELECT true FROM graph_neo4j.node WHERE (node.id = r.target))))) END;

CREATE FUNCTION graph_neo4j.less(a jsonb, b jsonb, or_equal boolean) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN ((jsonb_typeof(a) = 'number'::text) AND (jsonb_typeof(b) = 'number'::text) AND ((a <> b) OR (a <> '0'::jsonb))) THEN CASE WHEN or_equal THEN (a <= b) WHEN (NOT or_equal) THEN (a < b) ELSE NULL::boolean END WHEN ((jsonb_typeof(a) = 'string'::text) AND (jsonb_typeof(b) = 'string'::text)) THEN CASE WHEN or_equal THEN (((a #>> '{}'::text[]) COLLATE "C") <= (b #>> '{}'::text[])) WHEN (NOT or_equal) THEN (((a #>> '{}'::text[]) COLLATE "C") < (b #>> '{}'::text[])) ELSE NULL::boolean END ELSE graph_neo4j.compound_less(a, b, or_equal) END;

CREATE TABLE graph_neo4j.declared_role (
    type text NOT NULL COLLATE pg_catalog."C",
    ordinal integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    player text NOT NULL COLLATE pg_catalog."C",
    min bigint NOT NULL,
    max bigint,
    CONSTRAINT declared_role_ordinal_check CHECK ((ordinal = ANY (ARRAY[0, 1])))
);

CREATE FUNCTION graph_neo4j.list_declarations() RETURNS json
    LANGUAGE sql STABLE
    RETURN (SELECT json_build_object('version', declaration_state.version, 'recorded', declaration_state.recorded, 'types', (SELECT COALESCE(json_object_agg(t.name, t.* ORDER BY t.name), '{}'::json) AS "coalesce" FROM graph_neo4j.declared_type t), 'roles', (SELECT COALESCE(json_agg(r.* ORDER BY r.type, r.ordinal), '[]'::json) AS "coalesce" FROM graph_neo4j.declared_role r)) AS json_build_object FROM graph_neo4j.declaration_state WHERE declaration_state.only_row);

CREATE FUNCTION graph_neo4j.list_rules() RETURNS json
    LANGUAGE sql STABLE
    RETURN (SELECT COALESCE(json_agg(rule.* ORDER BY rule.id), '[]'::json) AS "coalesce" FROM graph_neo4j.rule);

CREATE FUNCTION graph_neo4j.playing(player bigint, ordinal integer, types text[]) RETURNS TABLE(id bigint)
    LANGUAGE sql STABLE
    BEGIN ATOMIC
 SELECT relationship.id
    FROM graph_neo4j.relationship
   WHERE ((playing.ordinal = 0) AND (relationship.source = playing.player) AND (relationship.type = ANY (playing.types)))
 UNION ALL
  SELECT relationship.id
    FROM graph_neo4j.relationship
   WHERE ((playing.ordinal = 1) AND (relationship.target = playing.player) AND (relationship.type = ANY (playing.types)));
END;

CREATE FUNCTION graph_neo4j.prune_history(cutoff timestamp with time zone) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
DECLARE
    dropped bigint;
BEGIN
    DELETE FROM history old WHERE recorded_at <= cutoff AND (labels IS NULL OR (
        SELECT true FROM history WHERE id = old.id AND entity = old.entity
            AND recorded_at > old.recorded_at AND recorded_at <= cutoff LIMIT 1));
    GET DIAGNOSTICS dropped = ROW_COUNT;
    RETURN dropped;
END $$;

CREATE FUNCTION graph_neo4j.read_changes(known_epoch text, known_xmax xid8, known_running xid8[], with_touched boolean) RETURNS json
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
DECLARE
    snapshot pg_snapshot := pg_current_snapshot();
    xmax xid8 := pg_snapshot_xmax(snapshot);
    running xid8[] := ARRAY(SELECT pg_snapshot_xip(snapshot));
    own xid8 := pg_current_xact_id_if_assigned();
    -- Transaction ids compare only within one run of one server, and one copy of the graph.
    epoch text := concat_ws(' ', 'change'::regclass::oid,
        extract(epoch FROM pg_postmaster_start_time()),
        extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()));  -- a crash resets this
    state record;
    follows boolean;
    news record;
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RETURN NULL;
    END IF;
    -- The caller, which under impersonation is not the role that logged in.
    IF NOT pg_has_role(coalesce(nullif(current_setting('role'), 'none')::name, session_user),
                       current_user, 'USAGE') THEN
        IF with_touched OR EXISTS (
            SELECT FROM pg_class
            WHERE oid IN ('node'::regclass, 'relationship'::regclass) AND relrowsecurity
        ) THEN
            RETURN NULL;
        END IF;
    END IF;
    IF own IS NOT NULL THEN
        IF EXISTS (SELECT FROM change WHERE xid = own) THEN
            RETURN NULL;
        ELSIF own < xmax THEN
            running := running || own;  -- a snapshot leaves out its own transaction
        END IF;
    END IF;

    SELECT horizon, schema_version, shape, totals INTO STRICT state FROM graph_state WHERE only_row;
    follows := epoch = known_epoch AND known_xmax <= xmax
        AND state.horizon <= ALL (known_running || known_xmax);
    IF NOT follows THEN
        known_xmax := '0';
        known_running := '{}';
    END IF;
    SELECT coalesce(json_agg(counts), '[]') AS counts,
           json_agg(touched) FILTER (WHERE with_touched AND follows) AS touched,
           bool_or(rules_changed) AS rules_changed,
           bool_or(NOT pg_visible_in_snapshot(xid, snapshot)) AS foreign_ids
    INTO news
    FROM (SELECT * FROM change WHERE xid >= known_xmax
          UNION ALL SELECT * FROM change WHERE xid = ANY (known_running)) AS unseen;

    RETURN json_build_object(
        'position', json_build_object('epoch', epoch, 'xmax', xmax, 'running', running),
        'schema_version', state.schema_version,
        'shape', state.shape,
        'totals', CASE WHEN NOT follows THEN state.totals END,
        'counts', news.counts,
        'touched', coalesce(news.touched, '[]'),
        'rules', CASE WHEN news.rules_changed OR NOT follows THEN list_rules() END,
        'declarations', CASE WHEN news.rules_changed OR NOT follows THEN list_declarations() END,
        -- Ids that this server has yet to commit came with a dump from another.
        'foreign_ids', state.horizon > xmax OR news.foreign_ids IS TRUE);
END $$;

CREATE FUNCTION graph_neo4j.recheck_rule() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $_$
DECLARE
    r rule := (SELECT rule FROM rule WHERE id = TG_ARGV[0]::integer);
    properties jsonb;
BEGIN
    EXECUTE format('SELECT properties FROM %I WHERE id = $1 AND %s',
                   TG_TABLE_NAME, rule_predicate(r, '')) INTO properties USING NEW.id;
    IF breaks(properties, r.keys, r.allowed_types) THEN
        RAISE check_violation USING CONSTRAINT = TG_NAME,
            MESSAGE = format('%s %s breaks the constraint %s', TG_TABLE_NAME, NEW.id, r.name),
            DETAIL = json_build_object(
                'rule', r, 'id', NEW.id, 'found', type_name(properties -> r.keys[1]));
    END IF;
    RETURN NULL;
END $_$;

CREATE FUNCTION graph_neo4j.record_history(created_nodes bigint[], changed_nodes bigint[], created_relationships bigint[], changed_relationships bigint[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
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

CREATE FUNCTION graph_neo4j.refuse_breach(template text, VARIADIC parts text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE check_violation USING MESSAGE = format(template, VARIADIC parts);
END $$;

CREATE FUNCTION graph_neo4j.refuse_outdated() RETURNS void
    LANGUAGE plpgsql PARALLEL SAFE
    AS $$
BEGIN
    RAISE SQLSTATE '40D01' USING MESSAGE = 'The declared types changed while the query ran.';
END $$;

CREATE FUNCTION graph_neo4j.replace_declarations(types jsonb, roles jsonb) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
BEGIN
    PERFORM announce_declarations();
    DELETE FROM declared_type;
    DELETE FROM declared_role;
    INSERT INTO declared_type SELECT * FROM jsonb_populate_recordset(NULL::declared_type, types);
    INSERT INTO declared_role SELECT * FROM jsonb_populate_recordset(NULL::declared_role, roles);
END $$;

CREATE FUNCTION graph_neo4j.set_recorded(names text[]) RETURNS void
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT graph_neo4j.announce_declarations() AS announce_declarations;
 UPDATE graph_neo4j.declaration_state SET recorded = set_recorded.names;
END;

CREATE FUNCTION graph_neo4j.sort_key(v jsonb) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN graph_neo4j.value_key(v, true);

CREATE FUNCTION graph_neo4j.tiebreak(v jsonb) RETURNS bytea
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN CASE jsonb_typeof(v) WHEN 'number'::text THEN ((abs((v)::numeric) < '10000000000000000000'::numeric) AND (scale((v)::numeric) < 100)) WHEN 'string'::text THEN (octet_length((v #>> '{}'::text[])) < 159) ELSE NULL::boolean END THEN '\x'::bytea ELSE graph_neo4j.digest(v) END;

CREATE FUNCTION graph_neo4j.try_lock_declarations() RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    SET lock_timeout TO '100ms'
    AS $$
BEGIN
    LOCK declaration_state IN EXCLUSIVE MODE;
    RETURN true;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN false;
END $$;

CREATE FUNCTION graph_neo4j.try_lock_rules() RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    AS $$
BEGIN
    RETURN pg_try_advisory_xact_lock('rule'::regclass::oid::integer, 0);
END $$;

CREATE FUNCTION graph_neo4j.try_lock_tables(against_readers boolean) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'graph_neo4j', 'pg_temp'
    SET lock_timeout TO '100ms'
    AS $$
BEGIN
    IF against_readers THEN
        LOCK node, relationship IN ACCESS EXCLUSIVE MODE;
    ELSE
        LOCK node, relationship IN SHARE ROW EXCLUSIVE MODE;
    END IF;
    RETURN true;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    RETURN false;
END $$;

CREATE TABLE boltproxy_server.assignment (
    username text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE boltproxy_server.audit_batch (
    database text NOT NULL COLLATE pg_catalog."C",
    principal text NOT NULL COLLATE pg_catalog."C",
    login text NOT NULL COLLATE pg_catalog."C",
    first_at timestamp with time zone NOT NULL,
    last_at timestamp with time zone NOT NULL,
    size integer NOT NULL,
    queries text[] NOT NULL,
    entries json NOT NULL
);

ALTER TABLE ONLY boltproxy_server.audit_batch REPLICA IDENTITY FULL;

CREATE VIEW boltproxy_server.audit AS
 SELECT (audit_batch.first_at + ((((entry.value ->> 0))::bigint)::double precision * '00:00:00.000001'::interval)) AS at,
    audit_batch.database,
    audit_batch.principal,
    audit_batch.login,
    audit_batch.queries[(((entry.value ->> 1))::integer + 1)] AS query,
    ((entry.value ->> 2))::bigint AS rows_out,
    (((entry.value ->> 3))::double precision / (1000)::double precision) AS duration_ms,
    (entry.value ->> 4) AS error_code,
    audit_batch.last_at AS batch_last_at
   FROM boltproxy_server.audit_batch,
    LATERAL json_array_elements(audit_batch.entries) entry(value);

CREATE TABLE boltproxy_server.role (
    name text NOT NULL COLLATE pg_catalog."C",
    limits jsonb NOT NULL
);

CREATE TABLE boltproxy_server.server_state (
    only_row boolean DEFAULT true NOT NULL,
    format integer NOT NULL,
    CONSTRAINT server_state_only_row_check CHECK (only_row)
);

CREATE TABLE boltproxy_server.setting (
    key text NOT NULL COLLATE pg_catalog."C",
    value jsonb NOT NULL
);

CREATE VIEW graph_neo4j.any_entity WITH (security_invoker='true') AS
 SELECT 'NODE'::text AS entity,
    node.id,
    node.labels,
    node.properties,
    node.embeddings
   FROM graph_neo4j.node
UNION ALL
 SELECT 'RELATIONSHIP'::text AS entity,
    relationship.id,
    ARRAY[relationship.type] AS labels,
    relationship.properties,
    relationship.embeddings
   FROM graph_neo4j.relationship;

CREATE TABLE graph_neo4j.graph_state (
    only_row boolean DEFAULT true NOT NULL,
    format integer NOT NULL,
    schema_version bigint DEFAULT 0 NOT NULL,
    shape text DEFAULT ''::text NOT NULL,
    horizon xid8 DEFAULT '0'::xid8 NOT NULL,
    totals json DEFAULT '{}'::json NOT NULL,
    CONSTRAINT graph_state_only_row_check CHECK (only_row)
);

CREATE TABLE graph_neo4j.history (
    id bigint NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    entity text NOT NULL COLLATE pg_catalog."C",
    op "char" NOT NULL,
    labels text[] COLLATE pg_catalog."C",
    properties jsonb,
    embeddings jsonb
);
ALTER TABLE ONLY graph_neo4j.history ALTER COLUMN embeddings SET STORAGE EXTERNAL;

CREATE TABLE graph_neo4j.history_setting (
    only_row boolean DEFAULT true NOT NULL,
    retention_days double precision,
    CONSTRAINT history_setting_only_row_check CHECK (only_row),
    CONSTRAINT history_setting_retention_days_check CHECK (((retention_days >= (0)::double precision) AND (retention_days <= ('1000000'::numeric)::double precision)))
);

CREATE SEQUENCE graph_neo4j.node_id
    START WITH 0
    INCREMENT BY 256
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE graph_neo4j.node_id OWNED BY graph_neo4j.node.id;

CREATE TABLE graph_neo4j.provenance (
    id bigint NOT NULL,
    entity text NOT NULL COLLATE pg_catalog."C",
    source jsonb NOT NULL,
    confidence double precision,
    author jsonb,
    ingested_at timestamp with time zone NOT NULL
);

CREATE SEQUENCE graph_neo4j.relationship_id
    START WITH 0
    INCREMENT BY 256
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE graph_neo4j.relationship_id OWNED BY graph_neo4j.relationship.id;

ALTER TABLE graph_neo4j.rule ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME graph_neo4j.rule_id_seq
    START WITH 4
    INCREMENT BY 2
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW graph_neo4j.visible_relationship WITH (security_invoker='true') AS
 SELECT id,
    type,
    source,
    target,
    properties,
    embeddings
   FROM graph_neo4j.relationship r
  WHERE ((NOT graph_neo4j.is_secured_when_planned('graph_neo4j.node'::regclass)) OR (( SELECT true
           FROM graph_neo4j.node
          WHERE (node.id = r.source)) AND ( SELECT true
           FROM graph_neo4j.node
          WHERE (node.id = r.target))));

COPY boltproxy_server.assignment (username, role) FROM stdin;
agent	small
\.

COPY boltproxy_server.audit_batch (database, principal, login, first_at, last_at, size, queries, entries) FROM stdin;
neo4j	neo4j	neo4j	2027-01-02 16:26:56.117292+00	2027-01-02 16:26:56.562324+00	44	{"CALL og.create_type(?, ?, [], ?)","CALL og.create_type(?, ?, [?])","CALL og.create_type(?, ?)","CALL og.add_property(?, ?, ?, ?, ?)","CALL og.add_role(?, ?, ?, ?, ?, ?)","CALL og.enable_history(?)","CREATE CONSTRAINT FOR (n:Odd) REQUIRE n.k IS NODE KEY","CREATE CONSTRAINT FOR (n:Person) REQUIRE (n.name, n.home) IS UNIQUE","CREATE CONSTRAINT FOR ()-[r:SAW]-() REQUIRE (r.day, r.hour) IS RELATIONSHIP KEY","CREATE CONSTRAINT FOR ()-[r:SAW]-() REQUIRE r.note IS UNIQUE","CREATE CONSTRAINT FOR ()-[r:SAW]-() REQUIRE r.note IS NOT NULL","CREATE CONSTRAINT FOR ()-[r:SAW]-() REQUIRE r.day IS :: INTEGER","CREATE INDEX FOR ()-[r:HAS]-() ON (r.since, r.until)","CREATE TEXT INDEX FOR (n:Person) ON n.name","CREATE POINT INDEX FOR (n:Person) ON n.home","CREATE FULLTEXT INDEX names FOR (n:Person) ON EACH [n.name]","CREATE FULLTEXT INDEX notes FOR ()-[r:SAW]-() ON EACH [r.note]","CREATE VECTOR INDEX near FOR (n:Person) ON n.v","CREATE VECTOR INDEX alike FOR ()-[r:SAW]-() ON r.v OPTIONS {indexConfig: {`vector.dimensions`: ?, `vector.similarity_function`: ?}}","UNWIND [ ?, ?, -?, ?, ?, -?, ?, ? / ?, ? / ?, -? / ?, ?, $escaped, $long, $long + ?, $bytes, [], [?, ?], [?, $escaped], [date(?)], [i IN range(?, ?) | i / ?], [i IN range(?, ?) | i / -?], date(?), localtime(?), time(?), localdatetime(?), datetime(?), datetime(?), duration(?), point({x: ?, y: ?}), point({x: ?, y: ?, z: ?}), point({longitude: ?, latitude: ?}), point({longitude: ?, latitude: ?, height: ?})] AS k CREATE (:Odd {k: k})","CREATE (p:Person {name: ?, home: point({x: ?, y: ?}), v: [i IN range(?, ?) | ?]})-[:OWNS {since: ?, until: ?}]->(c:Car {vin: ?}), (p)-[:SAW {day: ?, hour: ?, note: ?, v: p.v}]->(c), ()","MATCH (c:Car) SET c.colour = ? WITH c CALL og.set_source(c, ?) RETURN ?","CREATE (:Car {vin: ?, v: [i IN range(?, ?) | ?]})","MATCH (c:Car {vin: ?}) DELETE c","CREATE USER agent SET PASSWORD ?","CALL og.create_role(?, {max_rows: ?})","CALL og.assign_role(?, ?)","CALL og.set_setting(?, ?)","MATCH (n) UNWIND keys(n) AS key RETURN id(n), labels(n), key, n[key] ORDER BY id(n), key","MATCH (a)-[r]->(b) UNWIND keys(r) AS key RETURN id(r), id(a), type(r), id(b), key, r[key] ORDER BY id(r), key","UNWIND [ ?, ?, -?, ?, ?, -?, ?, ? / ?, ? / ?, -? / ?, ?, $escaped, $long, $long + ?, $bytes, [], [?, ?], [?, $escaped], [date(?)], [i IN range(?, ?) | i / ?], [i IN range(?, ?) | i / -?], date(?), localtime(?), time(?), localdatetime(?), datetime(?), datetime(?), duration(?), point({x: ?, y: ?}), point({x: ?, y: ?, z: ?}), point({longitude: ?, latitude: ?}), point({longitude: ?, latitude: ?, height: ?})] AS k MATCH (n:Odd {k: k}) RETURN id(n) ORDER BY id(n)","MATCH ()-[r:HAS {since: ?, until: ?}]->(v:Vehicle {vin: ?}) RETURN type(r)","MATCH (c:Car) CALL og.history(c) YIELD recorded_at, op, payload RETURN recorded_at, payload","MATCH ()-[r:OWNS]->() CALL og.history(r) YIELD op RETURN op","MATCH (c:Car) CALL og.source(c) YIELD source RETURN source","CALL db.index.fulltext.queryNodes(?, ?) YIELD node RETURN id(node)","CALL db.index.fulltext.queryRelationships(?, ?) YIELD relationship RETURN ?","CALL db.index.vector.queryNodes(?, ?, [i IN range(?, ?) | ?]) YIELD node RETURN id(node)","CALL db.index.vector.queryRelationships(?, ?, [i IN range(?, ?) | ?]) YIELD score RETURN score","CALL apoc.meta.stats() YIELD nodeCount, relCount RETURN nodeCount, relCount","CALL og.settings() YIELD key, value WHERE key = ? RETURN value"}	[[0,0,0,22359,null],[23767,1,0,9041,null],[33790,2,0,4559,null],[39318,2,0,4458,null],[44850,1,0,4470,null],[50094,3,0,9981,null],[61168,4,0,7422,null],[69566,5,0,5941,null],[76380,5,0,3813,null],[81034,6,0,4941,null],[87325,7,0,2845,null],[91523,8,0,2851,null],[95685,9,0,2193,null],[99223,10,0,2228,null],[102628,11,0,2269,null],[106330,12,0,2792,null],[110405,13,0,2124,null],[113739,14,0,2202,null],[117199,15,0,1511,null],[119967,16,0,1354,null],[122372,17,0,1502,null],[124960,18,0,2184,null],[128250,19,0,16959,null],[157999,20,0,11224,null],[170167,21,1,9292,null],[180432,22,0,4053,null],[185283,23,0,6847,null],[192928,24,0,17242,null],[211151,25,0,7082,null],[219087,26,0,2820,null],[222633,27,0,2255,null],[225520,28,37,4036,null],[248302,29,6,3963,null],[253172,30,31,9387,null],[263901,31,1,4193,null],[268879,32,2,3472,null],[273325,33,1,2641,null],[276643,34,1,4991,null],[282279,35,1,135057,null],[418283,36,1,5273,null],[424326,37,1,13661,null],[438821,38,1,3833,null],[443386,39,1,1053,null],[445032,40,1,1290,null]]
neo4j	neo4j	neo4j	2027-01-02 16:26:56.564185+00	2027-01-02 16:26:56.576192+00	4	{"CALL og.audit(?) YIELD query WHERE query STARTS WITH ? RETURN DISTINCT query","SHOW INDEXES YIELD id, createStatement ORDER BY id","SHOW CONSTRAINTS YIELD id, createStatement ORDER BY id","SHOW USERS YIELD user ORDER BY user"}	[[0,0,1,6715,null],[7585,1,14,1703,null],[10086,2,9,1248,null],[12007,3,2,4543,null]]
\.

COPY boltproxy_server.role (name, limits) FROM stdin;
small	{"max_rows": 2}
\.

COPY boltproxy_server.server_state (only_row, format) FROM stdin;
t	1
\.

COPY boltproxy_server.setting (key, value) FROM stdin;
audit_retention_days	36500.0
\.

COPY graph_neo4j.change (xid, counts, touched, rules_changed) FROM stdin;
826	{"nodes":[[["Person"],1],[["Vehicle","Car"],1],[[],1]],"node_properties":[[[["Person"],"name","STRING"],1],[[["Person"],"home","POINT"],1],[[["Person"],"v","LIST<FLOAT>"],1],[[["Vehicle","Car"],"vin","STRING"],1]],"relationships":[[[["Person"],"OWNS",["Vehicle","Car"]],1],[[["Person"],"SAW",["Vehicle","Car"]],1]],"relationship_properties":[[["OWNS","since","INTEGER"],1],[["OWNS","until","INTEGER"],1],[["SAW","day","INTEGER"],1],[["SAW","hour","INTEGER"],1],[["SAW","note","STRING"],1],[["SAW","v","LIST<FLOAT>"],1]]}	{"created":[[0,"OWNS",32,33],[1,"SAW",32,33]],"nodes":[32,33],"relationships":[1]}	f
829	{"node_properties":[[[["Vehicle","Car"],"colour","STRING"],1]]}	{"nodes":[33]}	f
832	{"nodes":[[["Vehicle","Car"],1]],"node_properties":[[[["Vehicle","Car"],"vin","STRING"],1],[[["Vehicle","Car"],"v","LIST<FLOAT>"],1]]}	{"nodes":[35]}	f
835	{"nodes":[[["Vehicle","Car"],-1]],"node_properties":[[[["Vehicle","Car"],"v","LIST<FLOAT>"],-1],[[["Vehicle","Car"],"vin","STRING"],-1]]}	{"nodes":[35]}	f
\.

COPY graph_neo4j.declaration_state (only_row, version, recorded) FROM stdin;
t	fa764af4-7fa9-4647-a317-85659fd54450	{Vehicle,HAS}
\.

COPY graph_neo4j.declared_role (type, ordinal, name, player, min, max) FROM stdin;
HAS	1	owned	Vehicle	0	1
\.

COPY graph_neo4j.declared_type (name, kind, parents, abstract, ancestors) FROM stdin;
Car	entity	{Vehicle}	f	{Vehicle}
HAS	relation	{}	f	{}
OWNS	relation	{HAS}	f	{HAS}
Person	entity	{}	f	{}
Vehicle	entity	{}	t	{}
\.

COPY graph_neo4j.graph_state (only_row, format, schema_version, shape, horizon, totals) FROM stdin;
t	1	28	9b47b22518527c70c4f85c921d6507dc98ce7ac7533ce597ff4ad9ba81743f75	824	{"nodes":[[["Odd"],32]],"node_properties":[[[["Odd"],"k","BOOLEAN"],1],[[["Odd"],"k","INTEGER"],2],[[["Odd"],"k","FLOAT"],7],[[["Odd"],"k","STRING"],4],[[["Odd"],"k","LIST<INTEGER>"],2],[[["Odd"],"k","LIST<NOTHING>"],1],[[["Odd"],"k","LIST<STRING>"],1],[[["Odd"],"k","LIST<DATE>"],1],[[["Odd"],"k","LIST<FLOAT>"],2],[[["Odd"],"k","DATE"],1],[[["Odd"],"k","LOCAL TIME"],1],[[["Odd"],"k","ZONED TIME"],1],[[["Odd"],"k","LOCAL DATETIME"],1],[[["Odd"],"k","ZONED DATETIME"],2],[[["Odd"],"k","DURATION"],1],[[["Odd"],"k","POINT"],4]]}
\.

COPY graph_neo4j.history (id, recorded_at, entity, op, labels, properties, embeddings) FROM stdin;
33	2027-01-02 16:26:56.285876+00	NODE	i	{Car,Vehicle}	{"vin": "a"}	\N
0	2027-01-02 16:26:56.285876+00	RELATIONSHIP	i	{OWNS}	{"since": 1, "until": 2}	\N
33	2027-01-02 16:26:56.295482+00	NODE	u	{Car,Vehicle}	{"vin": "a", "colour": "red"}	\N
35	2027-01-02 16:26:56.301573+00	NODE	i	{Car,Vehicle}	{"v": {"head": [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25], "dimension": 70, "embedding": "b799f4e447e991b98d723a4a68524b9b"}, "vin": "scrapped"}	{"v": {"head": [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25], "float32": "AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPg=="}}
35	2027-01-02 16:26:56.309145+00	NODE	d	\N	\N	\N
\.

COPY graph_neo4j.history_setting (only_row, retention_days) FROM stdin;
t	\N
\.

COPY graph_neo4j.node (id, labels, properties, embeddings) FROM stdin;
0	{Odd}	{"k": true}	\N
1	{Odd}	{"k": 7}	\N
2	{Odd}	{"k": -9223372036854775808}	\N
3	{Odd}	{"k": 1.5}	\N
4	{Odd}	{"k": 100.0}	\N
5	{Odd}	{"k": 0.00}	\N
6	{Odd}	{"k": 1000000000000000052504760255204420248704468581108159154915854115511802457988908195786371375080447864043704443832883878176942523235360430575644792184786706982848387200926575803737830233794788090059368953234970799945081119038967640880074652742780142494579258788820056842838115669472196386865459400540160.0}	\N
7	{Odd}	{"k": {"float": "NaN"}}	\N
8	{Odd}	{"k": {"float": "Infinity"}}	\N
9	{Odd}	{"k": {"float": "-Infinity"}}	\N
10	{Odd}	{"k": ""}	\N
11	{Odd}	{"k": {"string": "a\\u0001\\u0001b\\u0001\\u0002"}}	\N
12	{Odd}	{"k": "éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé"}	\N
13	{Odd}	{"k": "éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé!"}	\N
14	{Odd}	{"k": {"bytes": "Af8="}}	\N
15	{Odd}	{"k": []}	\N
16	{Odd}	{"k": [3, 4]}	\N
17	{Odd}	{"k": ["a", {"string": "a\\u0001\\u0001b\\u0001\\u0002"}]}	\N
18	{Odd}	{"k": [{"date": "2020-01-02"}]}	\N
19	{Odd}	{"k": {"head": [0.0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875], "dimension": 64, "embedding": "f4157d6c668a1c53b24a6bfdf1786e15"}}	{"k": {"head": [0.0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875], "zeros": [0.0], "float32": "AAAAAAAAAD4AAIA+AADAPgAAAD8AACA/AABAPwAAYD8AAIA/AACQPwAAoD8AALA/AADAPwAA0D8AAOA/AADwPwAAAEAAAAhAAAAQQAAAGEAAACBAAAAoQAAAMEAAADhAAABAQAAASEAAAFBAAABYQAAAYEAAAGhAAABwQAAAeEAAAIBAAACEQAAAiEAAAIxAAACQQAAAlEAAAJhAAACcQAAAoEAAAKRAAACoQAAArEAAALBAAAC0QAAAuEAAALxAAADAQAAAxEAAAMhAAADMQAAA0EAAANRAAADYQAAA3EAAAOBAAADkQAAA6EAAAOxAAADwQAAA9EAAAPhAAAD8QA=="}}
20	{Odd}	{"k": {"head": [0.0, -0.14285714285714285, -0.2857142857142857, -0.42857142857142855, -0.5714285714285714, -0.7142857142857143, -0.8571428571428571, -1.0], "dimension": 64, "embedding": "1f5e61a9aeeb12136e821fcf0ef2d79a"}}	{"k": {"head": [0.0, -0.14285714285714285, -0.2857142857142857, -0.42857142857142855, -0.5714285714285714, -0.7142857142857143, -0.8571428571428571, -1.0], "zeros": [0.00], "float64": "AAAAAAAAAACSJEmSJEnCv5IkSZIkSdK/27Zt27Zt27+SJEmSJEniv7dt27Zt2+a/27Zt27Zt678AAAAAAADwv5IkSZIkSfK/JUmSJEmS9L+3bdu2bdv2v0mSJEmSJPm/27Zt27Zt+79u27Zt27b9vwAAAAAAAADASZIkSZIkAcCSJEmSJEkCwNu2bdu2bQPAJUmSJEmSBMBu27Zt27YFwLdt27Zt2wbAAAAAAAAACMBJkiRJkiQJwJIkSZIkSQrA27Zt27ZtC8AlSZIkSZIMwG7btm3btg3At23btm3bDsAAAAAAAAAQwCVJkiRJkhDASZIkSZIkEcBu27Zt27YRwJIkSZIkSRLAt23btm3bEsDbtm3btm0TwAAAAAAAABTAJUmSJEmSFMBJkiRJkiQVwG7btm3bthXAkiRJkiRJFsC3bdu2bdsWwNu2bdu2bRfAAAAAAAAAGMAlSZIkSZIYwEmSJEmSJBnAbtu2bdu2GcCSJEmSJEkawLdt27Zt2xrA27Zt27ZtG8AAAAAAAAAcwCVJkiRJkhzASZIkSZIkHcBu27Zt27YdwJIkSZIkSR7At23btm3bHsDbtm3btm0fwAAAAAAAACDAkiRJkiRJIMAlSZIkSZIgwLdt27Zt2yDASZIkSZIkIcDbtm3btm0hwG7btm3btiHAAAAAAAAAIsA="}}
21	{Odd}	{"k": {"date": "2020-01-02"}}	\N
22	{Odd}	{"k": {"localtime": "12:00:00.5"}}	\N
23	{Odd}	{"k": {"time": "12:00:00", "offset": 3600}}	\N
24	{Odd}	{"k": {"localdatetime": "2020-01-02T03:04:05"}}	\N
25	{Odd}	{"k": {"offset": -28800, "datetime": "2020-01-02T11:04:05Z"}}	\N
26	{Odd}	{"k": {"zone": "Europe/Paris", "offset": 3600, "datetime": "2020-01-02T02:04:05Z"}}	\N
27	{Odd}	{"k": {"duration": [1, 2, 3, 4]}}	\N
28	{Odd}	{"k": {"srid": 7203, "point": [1.0, 2.0]}}	\N
29	{Odd}	{"k": {"srid": 9157, "point": [1.0, 2.0, 3.0]}}	\N
30	{Odd}	{"k": {"srid": 4326, "point": [1.0, 2.0]}}	\N
31	{Odd}	{"k": {"srid": 4979, "point": [1.0, 2.0, 3.0]}}	\N
32	{Person}	{"v": {"head": [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25], "dimension": 70, "embedding": "b799f4e447e991b98d723a4a68524b9b"}, "home": {"srid": 7203, "point": [1.0, 2.0]}, "name": "Ann Lee"}	{"v": {"head": [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25], "float32": "AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPg=="}}
34	{}	{}	\N
33	{Car,Vehicle}	{"vin": "a", "colour": "red"}	\N
\.

COPY graph_neo4j.provenance (id, entity, source, confidence, author, ingested_at) FROM stdin;
33	NODE	"register"	\N	\N	2027-01-02 16:26:56.294608+00
\.

COPY graph_neo4j.relationship (id, type, source, target, properties, embeddings) FROM stdin;
0	OWNS	32	33	{"since": 1, "until": 2}	\N
1	SAW	32	33	{"v": {"head": [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25], "dimension": 70, "embedding": "b799f4e447e991b98d723a4a68524b9b"}, "day": 1, "hour": 2, "note": "a dent"}	{"v": {"head": [0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25], "float32": "AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPgAAgD4AAIA+AACAPg=="}}
\.

COPY graph_neo4j.rule (id, name, type, entity, labels, keys, options, property_type, allowed_types, subtypes) FROM stdin;
1	index_343aff4e	LOOKUP	NODE	{}	{}	{}	\N	\N	{}
2	index_f7700477	LOOKUP	RELATIONSHIP	{}	{}	{}	\N	\N	{}
4	og:Vehicle.vin:type	TYPE	NODE	{Vehicle}	{vin}	{}	STRING	{STRING}	{}
6	og:Vehicle.vin:exists	EXISTS	NODE	{Vehicle}	{vin}	{}	\N	\N	{}
8	og:Vehicle.vin:unique	UNIQUE	NODE	{Vehicle}	{vin}	{}	\N	\N	{}
10	constraint_130495bf	KEY	NODE	{Odd}	{k}	{}	\N	\N	{}
12	constraint_d95293fd	UNIQUE	NODE	{Person}	{name,home}	{}	\N	\N	{}
14	constraint_ca6670b8	KEY	RELATIONSHIP	{SAW}	{day,hour}	{}	\N	\N	{}
16	constraint_5ee3ae83	UNIQUE	RELATIONSHIP	{SAW}	{note}	{}	\N	\N	{}
18	constraint_15cf097c	EXISTS	RELATIONSHIP	{SAW}	{note}	{}	\N	\N	{}
20	constraint_81928fea	TYPE	RELATIONSHIP	{SAW}	{day}	{}	INTEGER	{INTEGER}	{}
22	index_15980042	RANGE	RELATIONSHIP	{HAS}	{since,until}	{}	\N	\N	{OWNS}
24	index_5a26a61e	TEXT	NODE	{Person}	{name}	{}	\N	\N	{}
26	index_38cc2895	POINT	NODE	{Person}	{home}	{"spatial.wgs-84.max": [180.0, 90.0], "spatial.wgs-84.min": [-180.0, -90.0], "spatial.cartesian.max": [1000000.0, 1000000.0], "spatial.cartesian.min": [-1000000.0, -1000000.0], "spatial.wgs-84-3d.max": [180.0, 90.0, 1000000.0], "spatial.wgs-84-3d.min": [-180.0, -90.0, -1000000.0], "spatial.cartesian-3d.max": [1000000.0, 1000000.0, 1000000.0], "spatial.cartesian-3d.min": [-1000000.0, -1000000.0, -1000000.0]}	\N	\N	{}
28	names	FULLTEXT	NODE	{Person}	{name}	{"fulltext.analyzer": "standard-no-stop-words", "fulltext.eventually_consistent": false}	\N	\N	{}
30	notes	FULLTEXT	RELATIONSHIP	{SAW}	{note}	{"fulltext.analyzer": "standard-no-stop-words", "fulltext.eventually_consistent": false}	\N	\N	{}
32	near	VECTOR	NODE	{Person}	{v}	{"vector.hnsw.m": 16, "vector.similarity_function": "COSINE", "vector.hnsw.ef_construction": 100, "vector.quantization.enabled": true}	\N	\N	{}
34	alike	VECTOR	RELATIONSHIP	{SAW}	{v}	{"vector.hnsw.m": 16, "vector.dimensions": 70, "vector.similarity_function": "EUCLIDEAN", "vector.hnsw.ef_construction": 100, "vector.quantization.enabled": true}	\N	\N	{}
\.

SELECT pg_catalog.setval('graph_neo4j.node_id', 0, true);

SELECT pg_catalog.setval('graph_neo4j.relationship_id', 0, true);

SELECT pg_catalog.setval('graph_neo4j.rule_id_seq', 34, true);

ALTER TABLE ONLY boltproxy_server.assignment
    ADD CONSTRAINT assignment_pkey PRIMARY KEY (username);

ALTER TABLE ONLY boltproxy_server.role
    ADD CONSTRAINT role_pkey PRIMARY KEY (name);

ALTER TABLE ONLY boltproxy_server.server_state
    ADD CONSTRAINT server_state_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY boltproxy_server.setting
    ADD CONSTRAINT setting_pkey PRIMARY KEY (key);

ALTER TABLE ONLY graph_neo4j.declaration_state
    ADD CONSTRAINT declaration_state_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY graph_neo4j.declared_role
    ADD CONSTRAINT declared_role_pkey PRIMARY KEY (type, ordinal);

ALTER TABLE ONLY graph_neo4j.declared_type
    ADD CONSTRAINT declared_type_pkey PRIMARY KEY (name);

ALTER TABLE ONLY graph_neo4j.graph_state
    ADD CONSTRAINT graph_state_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY graph_neo4j.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (id, entity, recorded_at);

ALTER TABLE ONLY graph_neo4j.history_setting
    ADD CONSTRAINT history_setting_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY graph_neo4j.node
    ADD CONSTRAINT node_pkey PRIMARY KEY (id);

ALTER TABLE ONLY graph_neo4j.provenance
    ADD CONSTRAINT provenance_pkey PRIMARY KEY (id, entity);

ALTER TABLE ONLY graph_neo4j.relationship
    ADD CONSTRAINT relationship_pkey PRIMARY KEY (id);

ALTER TABLE ONLY graph_neo4j.rule
    ADD CONSTRAINT rule_name_key UNIQUE (name);

ALTER TABLE ONLY graph_neo4j.rule
    ADD CONSTRAINT rule_pkey PRIMARY KEY (id);

CREATE INDEX audit_batch_principal ON boltproxy_server.audit_batch USING btree (principal, last_at);

CREATE INDEX audit_batch_time ON boltproxy_server.audit_batch USING btree (last_at);

CREATE INDEX change_xid ON graph_neo4j.change USING btree (xid);

CREATE INDEX node_labels ON graph_neo4j.node USING gin (labels) WITH (gin_pending_list_limit='64');

CREATE INDEX relationship_source ON graph_neo4j.relationship USING btree (source, type COLLATE "POSIX", target) INCLUDE (id);

CREATE INDEX relationship_target ON graph_neo4j.relationship USING btree (target, type COLLATE "POSIX", source) INCLUDE (id);

CREATE INDEX relationship_type ON graph_neo4j.relationship USING btree (type);

CREATE UNIQUE INDEX rule_10 ON graph_neo4j.node USING btree (graph_neo4j.index_key((properties -> 'k'::text)) COLLATE "C", graph_neo4j.tiebreak((properties -> 'k'::text))) WHERE (('Odd'::text = ANY (labels)) AND (id <> '-9'::integer));

CREATE UNIQUE INDEX rule_12 ON graph_neo4j.node USING btree (graph_neo4j.index_key((properties -> 'name'::text)) COLLATE "C", graph_neo4j.index_key((properties -> 'home'::text)) COLLATE "C", ((graph_neo4j.tiebreak((properties -> 'name'::text)) || graph_neo4j.tiebreak((properties -> 'home'::text))))) WHERE (('Person'::text = ANY (labels)) AND (id <> '-11'::integer));

CREATE UNIQUE INDEX rule_14 ON graph_neo4j.relationship USING btree (graph_neo4j.index_key((properties -> 'day'::text)) COLLATE "C", graph_neo4j.index_key((properties -> 'hour'::text)) COLLATE "C", ((graph_neo4j.tiebreak((properties -> 'day'::text)) || graph_neo4j.tiebreak((properties -> 'hour'::text))))) WHERE ((type = 'SAW'::text) AND (id <> '-13'::integer));

CREATE UNIQUE INDEX rule_16 ON graph_neo4j.relationship USING btree (graph_neo4j.index_key((properties -> 'note'::text)) COLLATE "C", graph_neo4j.tiebreak((properties -> 'note'::text))) WHERE ((type = 'SAW'::text) AND (id <> '-15'::integer));

CREATE INDEX rule_22 ON graph_neo4j.relationship USING btree (graph_neo4j.index_key((properties -> 'since'::text)) COLLATE "C", graph_neo4j.index_key((properties -> 'until'::text)) COLLATE "C") WHERE ((type = ANY (ARRAY['HAS'::text, 'OWNS'::text])) AND (id <> '-22'::integer));

CREATE INDEX rule_24 ON graph_neo4j.node USING btree (graph_neo4j.index_key((properties -> 'name'::text)) COLLATE "C") WHERE (('Person'::text = ANY (labels)) AND (id <> '-24'::integer));

CREATE INDEX rule_26 ON graph_neo4j.node USING btree (graph_neo4j.index_key((properties -> 'home'::text)) COLLATE "C") WHERE (('Person'::text = ANY (labels)) AND (id <> '-26'::integer));

CREATE UNIQUE INDEX rule_8 ON graph_neo4j.node USING btree (graph_neo4j.index_key((properties -> 'vin'::text)) COLLATE "C", graph_neo4j.tiebreak((properties -> 'vin'::text))) WHERE (('Vehicle'::text = ANY (labels)) AND (id <> '-7'::integer));

CREATE CONSTRAINT TRIGGER rule_10 AFTER INSERT OR UPDATE ON graph_neo4j.node DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ((('Odd'::text = ANY (new.labels)) AND graph_neo4j.breaks(new.properties, '{k}'::text[], NULL::text[]))) EXECUTE FUNCTION graph_neo4j.recheck_rule('10');

CREATE CONSTRAINT TRIGGER rule_14 AFTER INSERT OR UPDATE ON graph_neo4j.relationship DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (((new.type = 'SAW'::text) AND graph_neo4j.breaks(new.properties, '{day,hour}'::text[], NULL::text[]))) EXECUTE FUNCTION graph_neo4j.recheck_rule('14');

CREATE CONSTRAINT TRIGGER rule_18 AFTER INSERT OR UPDATE ON graph_neo4j.relationship DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (((new.type = 'SAW'::text) AND graph_neo4j.breaks(new.properties, '{note}'::text[], NULL::text[]))) EXECUTE FUNCTION graph_neo4j.recheck_rule('18');

CREATE CONSTRAINT TRIGGER rule_20 AFTER INSERT OR UPDATE ON graph_neo4j.relationship DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (((new.type = 'SAW'::text) AND graph_neo4j.breaks(new.properties, '{day}'::text[], '{INTEGER}'::text[]))) EXECUTE FUNCTION graph_neo4j.recheck_rule('20');

CREATE CONSTRAINT TRIGGER rule_4 AFTER INSERT OR UPDATE ON graph_neo4j.node DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ((('Vehicle'::text = ANY (new.labels)) AND graph_neo4j.breaks(new.properties, '{vin}'::text[], '{STRING}'::text[]))) EXECUTE FUNCTION graph_neo4j.recheck_rule('4');

CREATE CONSTRAINT TRIGGER rule_6 AFTER INSERT OR UPDATE ON graph_neo4j.node DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ((('Vehicle'::text = ANY (new.labels)) AND graph_neo4j.breaks(new.properties, '{vin}'::text[], NULL::text[]))) EXECUTE FUNCTION graph_neo4j.recheck_rule('6');

ALTER TABLE ONLY boltproxy_server.assignment
    ADD CONSTRAINT assignment_role_fkey FOREIGN KEY (role) REFERENCES boltproxy_server.role(name) ON DELETE CASCADE;

ALTER TABLE graph_neo4j.history ENABLE ROW LEVEL SECURITY;

ALTER TABLE graph_neo4j.provenance ENABLE ROW LEVEL SECURITY;

CREATE POLICY visible ON graph_neo4j.history USING ((((NOT (row_security_active(('graph_neo4j.node'::regclass)::oid) OR row_security_active(('graph_neo4j.relationship'::regclass)::oid))) AND has_table_privilege(('graph_neo4j.node'::regclass)::oid, 'SELECT'::text) AND has_table_privilege(('graph_neo4j.relationship'::regclass)::oid, 'SELECT'::text)) OR graph_neo4j.is_visible(entity, id)));

CREATE POLICY visible ON graph_neo4j.provenance USING (graph_neo4j.is_visible(entity, id));

GRANT USAGE ON SCHEMA graph_neo4j TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.add_rule(definition jsonb, concurrent boolean) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.add_rule(definition jsonb, concurrent boolean) TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.add_versions(kind text, covered text[], created bigint[], changed bigint[], stamp timestamp with time zone) FROM PUBLIC;

GRANT SELECT ON TABLE graph_neo4j.declaration_state TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.announce_declarations() FROM PUBLIC;

REVOKE ALL ON FUNCTION graph_neo4j.append_change(counts json, touched json) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.append_change(counts json, touched json) TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.check_declared_nodes(ids bigint[]) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.check_declared_nodes(ids bigint[]) TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.check_declared_relationships(ids bigint[], contended boolean) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.check_declared_relationships(ids bigint[], contended boolean) TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.check_declared_type(name text) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.check_declared_type(name text) TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.count_attached(ids bigint[]) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.count_attached(ids bigint[]) TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.dangling(ids bigint[]) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.dangling(ids bigint[]) TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.drop_rule(rule_id integer) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.drop_rule(rule_id integer) TO agent;

GRANT SELECT ON TABLE graph_neo4j.declared_type TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.hold_declarations(expected text) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.hold_declarations(expected text) TO agent;

GRANT SELECT ON TABLE graph_neo4j.rule TO agent;

GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE graph_neo4j.node TO agent;

GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE graph_neo4j.relationship TO agent;

GRANT SELECT ON TABLE graph_neo4j.declared_role TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.prune_history(cutoff timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION graph_neo4j.read_changes(known_epoch text, known_xmax xid8, known_running xid8[], with_touched boolean) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.read_changes(known_epoch text, known_xmax xid8, known_running xid8[], with_touched boolean) TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.recheck_rule() FROM PUBLIC;

REVOKE ALL ON FUNCTION graph_neo4j.record_history(created_nodes bigint[], changed_nodes bigint[], created_relationships bigint[], changed_relationships bigint[]) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.record_history(created_nodes bigint[], changed_nodes bigint[], created_relationships bigint[], changed_relationships bigint[]) TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.replace_declarations(types jsonb, roles jsonb) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.replace_declarations(types jsonb, roles jsonb) TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.set_recorded(names text[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION graph_neo4j.try_lock_declarations() FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.try_lock_declarations() TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.try_lock_rules() FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.try_lock_rules() TO agent;

REVOKE ALL ON FUNCTION graph_neo4j.try_lock_tables(against_readers boolean) FROM PUBLIC;
GRANT ALL ON FUNCTION graph_neo4j.try_lock_tables(against_readers boolean) TO agent;

GRANT SELECT ON TABLE graph_neo4j.history TO agent;

GRANT SELECT ON TABLE graph_neo4j.history_setting TO agent;

GRANT USAGE ON SEQUENCE graph_neo4j.node_id TO agent;

GRANT SELECT,INSERT,UPDATE ON TABLE graph_neo4j.provenance TO agent;

GRANT USAGE ON SEQUENCE graph_neo4j.relationship_id TO agent;

GRANT SELECT ON TABLE graph_neo4j.visible_relationship TO PUBLIC;

\unrestrict boltproxy

