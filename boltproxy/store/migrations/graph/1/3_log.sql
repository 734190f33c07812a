-- The change log, and the other things that a role may do only with the owner's help.

CREATE FUNCTION append_change(counts json, touched json) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO change (counts, touched, rules_changed) VALUES (counts, touched, false);
END $$;

CREATE FUNCTION list_rules() RETURNS json STABLE RETURN
    (SELECT coalesce(json_agg(rule ORDER BY id), '[]') FROM rule);

-- What has been committed since a reader's last snapshot, or everything if it cannot follow on
-- from there. STABLE, so that all of it is read under the snapshot that it reports. NULL means
-- that this connection cannot be told.
CREATE FUNCTION read_changes(
    known_epoch text, known_xmax xid8, known_running xid8[], with_touched boolean
) RETURNS json LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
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

-- Those of some deleted nodes that a relationship still names, hidden from the caller or not.
CREATE FUNCTION dangling(ids bigint[]) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    RETURN QUERY
    SELECT named.id
    FROM (SELECT source FROM relationship WHERE source = ANY (ids)
          UNION SELECT target FROM relationship WHERE target = ANY (ids)) AS named(id)
    WHERE (SELECT true FROM node WHERE node.id = named.id) IS NULL;
END $$;

-- How many relationships some nodes have between them, hidden from the caller or not.
CREATE FUNCTION count_attached(ids bigint[]) RETURNS bigint
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT count(*) FROM relationship WHERE source = ANY (ids) OR target = ANY (ids));
END $$;

REVOKE EXECUTE ON FUNCTION append_change, read_changes, dangling, count_attached FROM PUBLIC;
