//! The keys of an encrypted inbox, and `keys`.

use std::cell::OnceCell;
use std::path::PathBuf;

use hookproof::Secret;
use hookproof::inbox::{Inbox, Keyring};
use serde_json::json;

use crate::Result;
use crate::output::{Progress, Report, table};

const KEY_VARIABLE: &str = "HOOKPROOF_INBOX_KEY";

#[derive(clap::Args)]
pub(super) struct KeyOption {
    /// For an encrypted inbox: read its key from this file instead of HOOKPROOF_INBOX_KEY
    #[arg(long, global = true, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The file may be a pipe, which can be read only once.
    #[arg(skip)]
    keyring: OnceCell<Keyring>,
}

impl KeyOption {
    fn keyring(&self) -> Result<Option<&Keyring>> {
        if let Some(keyring) = self.keyring.get() {
            return Ok(Some(keyring));
        }
        let secret = match &self.key_file {
            Some(path) => Secret::from_file(path)?,
            None if std::env::var_os(KEY_VARIABLE).is_some() => Secret::from_env(KEY_VARIABLE)?,
            None => return Ok(None),
        };
        let keyring = Keyring::new(secret)?;
        Ok(Some(self.keyring.get_or_init(|| keyring)))
    }

    /// A key that happens to be set must not encrypt an inbox, which would lock out its app.
    pub(super) async fn unlock(&self, inbox: Inbox) -> Result<Inbox> {
        let Some(encryption) = inbox.encryption().await? else { return Ok(inbox) };
        let Some(keyring) = self.keyring()? else { return Ok(inbox) };
        let (id, ids) = (keyring.key_id(), encryption.key_ids());
        if !ids.iter().any(|known| known == id) {
            let ids = ids.join(", ");
            return Err(format!(
                "the given key has the id {id}, and only these open the inbox: {ids}; a new key opens \
                 it once your app has served with both that key and an old one"
            )
            .into());
        }
        Ok(inbox.encrypt_with(keyring.clone()))
    }
}

pub(super) async fn keys(
    inbox: &Inbox,
    key: &KeyOption,
    retires: bool,
    as_json: bool,
) -> Result<Report> {
    let given = key.keyring()?.map(|keyring| keyring.key_id().to_owned());
    if retires {
        if inbox.encryption().await?.is_none() {
            return Err("the inbox is not encrypted, so it has no keys to retire".into());
        } else if given.is_none() {
            return Err(
                format!("give the key that stays, in {KEY_VARIABLE} or with --key-file").into()
            );
        }
        let _progress =
            Progress::start("encrypting the rows anew; the inbox serves meanwhile", as_json);
        inbox.retire_old_keys().await?;
    }
    let encryption = inbox.encryption().await?;
    let json = json!({ "encryption": encryption, "given_key_id": given });
    let Some(encryption) = encryption else {
        return Ok(Report {
            is_success: true,
            lines: vec!["the inbox is not encrypted".into()],
            json,
        });
    };
    let row = |id: &String| {
        let note = if given.as_ref() == Some(id) { "is the given key" } else { "" };
        ["key".into(), id.clone(), note.into()]
    };
    let mut lines = table(encryption.key_ids().iter().map(row));
    lines.push(match encryption.key_ids().len() {
        1 => "No other key is needed.".into(),
        _ => "Each key opens every row. Once all replicas have the newest, run this with that key and --retire-old.".into(),
    });
    if encryption.has_outdated_rows() {
        lines.push("Some rows may be in clear text or readable with a retired key. A worker encrypts them, and so does --retire-old.".into());
    }
    Ok(Report { is_success: true, lines, json })
}
