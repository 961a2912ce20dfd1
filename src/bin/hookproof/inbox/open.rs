//! Opens an inbox that exists. Creating one would make a typo look like an empty inbox, and
//! migrating one could lock out the program that owns it.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use hookproof::dedup::PostgresOptions;
use hookproof::inbox::Inbox;

use crate::Result;

const DATABASE_VARIABLE: &str = "HOOKPROOF_DATABASE";

#[derive(clap::Args)]
pub(super) struct Location {
    /// A SQLite file, or a postgres:// URL. Default: HOOKPROOF_DATABASE, which keeps a password
    /// off the command line
    #[arg(long, global = true, value_name = "FILE_OR_URL")]
    database: Option<OsString>,
    /// The PostgreSQL table, as `name` or `schema.name`. Default: hookproof_inbox
    #[arg(long, global = true, value_name = "NAME")]
    table: Option<String>,
}

impl Location {
    pub(super) async fn open(self) -> Result<Inbox> {
        let database = self.database.or_else(|| env::var_os(DATABASE_VARIABLE));
        let database = database
            .ok_or_else(|| format!("no database; give --database or set {DATABASE_VARIABLE}"))?;
        let text = database.to_str().unwrap_or_default();
        let path = match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => return postgres(text, self.table).await,
            Some(("sqlite", path)) => Path::new(path),
            Some(_) => return Err("an inbox is in a SQLite file or at a postgres:// URL".into()),
            None => Path::new(&database),
        };
        if self.table.is_some() {
            return Err("--table is for PostgreSQL; a SQLite file has one inbox".into());
        }
        sqlite(path).await
    }
}

async fn postgres(url: &str, table: Option<String>) -> Result<Inbox> {
    let mut options = PostgresOptions::new(url).create_table(false).pool_size(1);
    if let Some(table) = table {
        options = options.table(table);
    }
    Ok(Inbox::postgres(options).await?)
}

async fn sqlite(path: &Path) -> Result<Inbox> {
    // Not quoted, since what names no file may be a mistyped URL with its password.
    if !path.is_file() {
        return Err("the database is neither a file that exists nor a postgres:// URL".into());
    }
    Ok(Inbox::sqlite_existing(path).await?)
}
