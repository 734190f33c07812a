-- Under row-level security, a relationship shows only if both of its ends do.

-- Declared IMMUTABLE so that it is answered when a statement is planned, which is also when
-- PostgreSQL decides whether policies apply. Whatever changes that decision discards the plan.
CREATE FUNCTION is_secured_when_planned(relation regclass) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN pg_catalog.row_security_active(relation);
END $$;

-- What queries read. Where no policy binds the role, its plans are those of the table itself.
CREATE VIEW visible_relationship WITH (security_invoker) AS
    SELECT * FROM relationship r
    WHERE NOT is_secured_when_planned('node')
       OR (SELECT true FROM node WHERE id = r.source) AND (SELECT true FROM node WHERE id = r.target);
-- The tables' own grants and policies still decide.
GRANT SELECT ON visible_relationship TO PUBLIC;
