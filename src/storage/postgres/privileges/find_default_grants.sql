-- Gives the statements that revoke them, and whether this role may run those. No row if there are none.
SELECT string_agg(DISTINCT format('REVOKE ALL ON %s FROM %s CASCADE;', pg_class.oid::regclass,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END), ' '),
    bool_and(pg_has_role(relowner, 'USAGE'))
FROM pg_class
JOIN pg_default_acl
    ON defaclrole = relowner AND defaclnamespace IN (0, relnamespace) AND defaclobjtype = relkind,
    unnest(defaclacl) AS default_grant, aclexplode(ARRAY[default_grant])
WHERE pg_class.oid IN (
        SELECT unnest({tables})
        UNION SELECT objid FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND refobjid = ANY ({tables}) AND deptype = 'i'
    )
    -- A narrower grant was made by hand.
    AND relacl @> default_grant AND grantee <> relowner
    AND CASE
        -- Everyone, and the roles of a REST gateway's visitors.
        WHEN grantee = 0 OR grantee::regrole::text IN ('anon', 'authenticated') THEN true
        -- An app may depend on a grant that reaches a role that logs in.
        ELSE NOT EXISTS (
            SELECT FROM pg_roles AS app
            WHERE (rolcanlogin OR rolname = current_user)
                AND pg_has_role(app.oid, grantee, 'USAGE') AND NOT pg_has_role(app.oid, relowner, 'USAGE')
        )
    END
HAVING count(*) > 0
