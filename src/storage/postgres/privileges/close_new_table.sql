-- Undo any default privileges. If your app does not connect as the owner, grant its role access after this.
DO $$ DECLARE command text; BEGIN
    FOR command IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s CASCADE', oid::regclass,
            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl)
        WHERE grantee <> relowner AND oid IN (
            SELECT unnest({tables})
            UNION SELECT objid FROM pg_depend
            WHERE classid = 'pg_class'::regclass AND refobjid = ANY ({tables}) AND deptype = 'i'
        )
    LOOP EXECUTE command; END LOOP;
END $$;
