-- Cypher's order and equality over encoded values. Indexes hold the results of index_key,
-- tiebreak and digest, so a change to any needs a new format that rebuilds them.
--
-- The functions written with RETURN are inlined into queries, and so cannot be declared STRICT.

-- Adding a constant gives every number the same count of integer digits, and no sign.
CREATE FUNCTION number_key(n numeric) RETURNS text IMMUTABLE PARALLEL SAFE RETURN
    CASE WHEN abs(n) < 1e19 THEN trim_scale(n + 2e19)::text
         ELSE CASE WHEN n < 0 THEN '0' ELSE '3' END || trim_scale(n + 2e309)::text END;

-- The elements of a list in any of its forms, as an array; NULL for what is no list.
CREATE FUNCTION elements(v jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
SET search_path FROM CURRENT SET extra_float_digits = 1 AS $$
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

-- ISO 8601 text sorts as it is, once its year has a fixed width.
CREATE FUNCTION calendar_key(iso text) RETURNS text IMMUTABLE PARALLEL SAFE RETURN
    (left(split_part(iso, 'T', 1), -6)::bigint + 3000000000)::text
    || right(split_part(iso, 'T', 1), 6) || rtrim(split_part(iso, 'T', 2), 'Z');

-- The key of anything but a plain string, number or boolean. A space ends each field.
CREATE FUNCTION compound_key(v jsonb, signed_zero boolean) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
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

-- Cypher holds both that -0.0 = 0.0 and that -0.0 sorts first, so an index's key drops the sign
-- and a sort's keeps it. Only an index may let a list's first elements stand for the whole.
CREATE FUNCTION value_key(v jsonb, signed_zero boolean, abridged boolean DEFAULT false)
RETURNS text IMMUTABLE PARALLEL SAFE RETURN
    CASE jsonb_typeof(v)
        WHEN 'string' THEN 'S' || (v #>> '{}')
        WHEN 'number' THEN
            CASE WHEN signed_zero AND v = '0' AND scale(v::numeric) = 2
                 THEN 'V19999999999999999999:'  -- after every negative fraction, as ':' follows '.'
                 ELSE 'V' || number_key(v::numeric) END
        WHEN 'boolean' THEN 'T' || (v #>> '{}')
        ELSE compound_key(coalesce(CASE WHEN abridged THEN v -> 'head' END, v), signed_zero)
    END;

CREATE FUNCTION sort_key(v jsonb) RETURNS text IMMUTABLE PARALLEL SAFE RETURN value_key(v, true);

CREATE FUNCTION index_key(v jsonb) RETURNS text IMMUTABLE PARALLEL SAFE RETURN
    left(value_key(v, false, abridged => true), 160);

-- Bytes that equal values share. NaN has none, so it never clashes.
CREATE FUNCTION digest(v jsonb) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN CASE WHEN NOT (v @> '{"float": "NaN"}' OR v @> '[{"float": "NaN"}]') THEN
        substr(sha256(decode(replace(value_key(v, false), E'\\', E'\\\\'), 'escape')), 1, 16)
    END;
END $$;

-- What makes a unique index exact where index_key may be cut short. Most keys need nothing, and a
-- digest of each would cost as much as the rest of the index.
CREATE FUNCTION tiebreak(v jsonb) RETURNS bytea IMMUTABLE PARALLEL SAFE RETURN
    CASE WHEN CASE jsonb_typeof(v)
                  WHEN 'number' THEN abs(v::numeric) < 1e19 AND scale(v::numeric) < 100
                  WHEN 'string' THEN octet_length(v #>> '{}') < 159
              END THEN ''::bytea
         ELSE digest(v) END;

-- The name of a stored value's type, as the catalog counts it.
CREATE FUNCTION compound_type_name(v jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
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

CREATE FUNCTION type_name(v jsonb) RETURNS text IMMUTABLE PARALLEL SAFE RETURN
    CASE jsonb_typeof(v)
        WHEN 'string' THEN 'STRING'
        WHEN 'number' THEN CASE scale(v::numeric) WHEN 0 THEN 'INTEGER' ELSE 'FLOAT' END
        WHEN 'boolean' THEN 'BOOLEAN'
        ELSE compound_type_name(v)
    END;

CREATE FUNCTION compound_equal(a jsonb, b jsonb) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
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

CREATE FUNCTION equal(a jsonb, b jsonb) RETURNS boolean IMMUTABLE PARALLEL SAFE RETURN
    CASE WHEN jsonb_typeof(a) IN ('string', 'number', 'boolean') THEN a = nullif(b, 'null')
         ELSE compound_equal(a, b) END;

-- -1, 0 or 1; NULL where the two have no order, as NaN has none inside a list.
CREATE FUNCTION compare(a jsonb, b jsonb) RETURNS integer
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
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

CREATE FUNCTION compound_less(a jsonb, b jsonb, or_equal boolean) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT AS $$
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

CREATE FUNCTION less(a jsonb, b jsonb, or_equal boolean) RETURNS boolean
IMMUTABLE PARALLEL SAFE RETURN
    CASE WHEN jsonb_typeof(a) = 'number' AND jsonb_typeof(b) = 'number'
              AND (a <> b OR a <> '0') THEN  -- two zeros may differ in sign
             CASE WHEN or_equal THEN a <= b WHEN NOT or_equal THEN a < b END
         WHEN jsonb_typeof(a) = 'string' AND jsonb_typeof(b) = 'string' THEN
             CASE WHEN or_equal THEN (a #>> '{}') COLLATE "C" <= (b #>> '{}')
                  WHEN NOT or_equal THEN (a #>> '{}') COLLATE "C" < (b #>> '{}') END
         ELSE compound_less(a, b, or_equal) END;
