-- Indexes and constraints. Only a table's owner may index it, so writers call these functions,
-- which take names and never SQL.

CREATE FUNCTION rule_predicate(r rule, row_name text) RETURNS text STABLE RETURN
    CASE r.entity WHEN 'NODE' THEN format('%L = ANY (%slabels)', r.labels[1], row_name)
                  ELSE format('%stype IN (%s)', row_name, (
                      SELECT string_agg(quote_literal(name), ', ')
                      FROM unnest(r.labels[1] || r.subtypes) AS name)) END;

-- An expression that tells apart the entities whose first `indexed` index keys are the same.
CREATE FUNCTION rule_digest(r rule, indexed integer) RETURNS text STABLE RETURN (
    SELECT format(
        CASE WHEN count(*) <= indexed THEN '(%s)' ELSE 'sha256(%s)' END,
        string_agg(format('%I.%s(properties -> %L)', current_schema,
                          CASE WHEN i <= indexed THEN 'tiebreak' ELSE 'digest' END, key),
                   ' || ' ORDER BY i))
    FROM unnest(r.keys) WITH ORDINALITY AS keys(key, i));

-- The CREATE INDEX for a rule; NULL for one that has no index in PostgreSQL. No id is
-- negative: that test is there so that only a statement that repeats it can use the index.
CREATE FUNCTION index_statement(r rule, manner text) RETURNS text STABLE RETURN (
    SELECT format('CREATE %s INDEX %s rule_%s ON %I.%I (%s) WHERE %s AND id <> -%s',
        CASE WHEN r.type IN ('UNIQUE', 'KEY') THEN 'UNIQUE' END,
        manner, r.id, current_schema, lower(r.entity COLLATE "C"),
        concat_ws(', ',
            string_agg(format('%I.index_key(properties -> %L) COLLATE "C"', current_schema, key),
                       ', ' ORDER BY i),
            CASE WHEN r.type IN ('UNIQUE', 'KEY') THEN rule_digest(r, 4) END),
        rule_predicate(r, ''), r.id - (r.type IN ('UNIQUE', 'KEY'))::integer)
    FROM unnest(r.keys[1:4]) WITH ORDINALITY AS keys(key, i)
    HAVING r.type IN ('RANGE', 'TEXT', 'POINT', 'UNIQUE', 'KEY'));

-- Whether properties lack one of the keys or, given allowed types, hold some other type.
CREATE FUNCTION breaks(properties jsonb, keys text[], allowed_types text[]) RETURNS boolean
IMMUTABLE RETURN
    CASE WHEN allowed_types IS NULL THEN NOT properties ?& keys
         ELSE type_name(properties -> keys[1]) <> ALL (allowed_types) END;

-- Runs at commit, for each row that broke a rule when it was written, and may since be mended.
CREATE FUNCTION recheck_rule() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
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
END $$;

-- One transaction at a time changes a graph's rules. A waiter polls: a statement that waited
-- here would hold a snapshot, which a concurrent index build would wait for in turn.
CREATE FUNCTION try_lock_rules() RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    RETURN pg_try_advisory_xact_lock('rule'::regclass::oid::integer, 0);
END $$;

-- Queries queue behind a waiting lock, so this gives up soon, holding neither table.
CREATE FUNCTION try_lock_tables(against_readers boolean) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET lock_timeout = '100ms' AS $$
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

-- Add a rule. The result has "offenders", the ids of what breaks it, if nothing was added; or
-- "build", if an index that enforces nothing is left for the owner to build concurrently.
CREATE FUNCTION add_rule(definition jsonb, concurrent boolean) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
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
END $$;

CREATE FUNCTION drop_rule(rule_id integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET client_min_messages = warning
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

REVOKE EXECUTE ON FUNCTION recheck_rule, try_lock_rules, try_lock_tables, add_rule, drop_rule
FROM PUBLIC;
