//! Keeps one handle's data keys in step with the tables.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::{Mutex, watch};

use super::data_keys::{DataKeys, Kind};
use super::keyring::Keyring;
use super::wrapped::{WrappedKeys, unusable};
use crate::delivery::Delivery;
use crate::inbox::stored::StoredDelivery;
use crate::inbox::tables::Tables;
use crate::storage::{StoreError, StoreErrorKind, within};

const REREAD_TIMEOUT: Duration = Duration::from_secs(10);
const NOT_YET_ENCRYPTED: &str = "the inbox has events from before its encryption, and this handle \
    expects none; unless its tables were tampered with or restored, start once without `expect_encrypted`";
const KEYRING_LOST: &str = "the inbox has encrypted events, but its keyring table is empty; restore \
    that table's row from a backup";

pub(in crate::inbox) struct Vault {
    pub(super) tables: Arc<dyn Tables>,
    pub(in crate::inbox) keyring: Option<Keyring>,
    /// What the latest `Access::Serve` gave. A handle with no key starts by assuming clear text.
    pub(super) serving: watch::Sender<Option<Arc<DataKeys>>>,
    /// The tables' keys as last seen, to put back if they are deleted. One call at a time reads them.
    last_seen: Mutex<Option<WrappedKeys>>,
    /// Once no row in clear text was left, one that appears is never trusted again.
    expects_encrypted: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::inbox) enum Access {
    /// It changes nothing, so looking at an inbox never encrypts it.
    Read,
    /// It encrypts an inbox that is in clear text, and lets the current key open one that is not.
    Serve,
}

impl Vault {
    pub(in crate::inbox) fn new(tables: Arc<dyn Tables>, keyring: Option<Keyring>) -> Arc<Self> {
        Arc::new(Self {
            tables,
            serving: watch::Sender::new(keyring.is_none().then(Arc::default)),
            last_seen: Mutex::default(),
            expects_encrypted: keyring.as_ref().is_some_and(|it| it.expects_encrypted).into(),
            keyring,
        })
    }

    /// The keys that this handle writes with, as far as it knows them.
    pub(in crate::inbox) fn known(&self) -> Option<Arc<DataKeys>> {
        self.serving.borrow().clone()
    }

    /// Runs `write`, and once more if the tables have another data key by now.
    pub(in crate::inbox) async fn write<T, F: Future<Output = Result<T, StoreError>>>(
        &self,
        write: impl Fn(Arc<DataKeys>) -> F,
    ) -> Result<T, StoreError> {
        let known = self.known();
        if let Some(keys) = known.clone() {
            match write(keys).await {
                Err(error) if error.kind() == StoreErrorKind::MissingKey => {}
                result => return result,
            }
        }
        Box::pin(async { write(self.newer_than(known).await?).await }).await
    }

    /// Many deliveries can need the keys at once, and one reading serves them all.
    async fn newer_than(&self, old: Option<Arc<DataKeys>>) -> Result<Arc<DataKeys>, StoreError> {
        let mut last_seen = self.last_seen.lock().await;
        match self.known() {
            Some(keys) if old.is_none_or(|old| !Arc::ptr_eq(&old, &keys)) => Ok(keys),
            _ => self.change(&mut last_seen, |_, _| {}).await,
        }
    }

    pub(in crate::inbox) async fn load(&self, access: Access) -> Result<Arc<DataKeys>, StoreError> {
        if access == Access::Serve {
            return self.change(&mut *self.last_seen.lock().await, |_, _| {}).await;
        }
        let wrapped = self.tables.keyring().await?.map(|row| WrappedKeys::of(&row));
        wrapped.map_or(Ok(Arc::default()), |wrapped| Ok(self.unwrap(&wrapped?)?.into()))
    }

    /// The outer error is for the keys, and the inner one for the row.
    pub(in crate::inbox) async fn decrypt(
        &self,
        access: Access,
        row: StoredDelivery,
    ) -> Result<Result<StoredDelivery, StoreError>, StoreError> {
        if let Some(keys) = self.known().filter(|keys| keys.expects(Kind::Event, &row)) {
            return Ok(keys.decrypt(Kind::Event, row));
        }
        let reread = async {
            let (mut keys, mut row) = (self.load(access).await?, row);
            if !keys.expects(Kind::Event, &row) {
                // It may have been encrypted anew since it was read.
                row = self.tables.delivery(row.event.id).await?.unwrap_or(row);
                keys = self.load(access).await?;
            }
            Ok(keys.decrypt(Kind::Event, row))
        };
        Box::pin(within(REREAD_TIMEOUT, reread)).await
    }

    pub(in crate::inbox) async fn delivery(&self, id: i64) -> Result<Option<Delivery>, StoreError> {
        let Some(row) = self.tables.delivery(id).await? else { return Ok(None) };
        self.decrypt(Access::Read, row).await??.into_delivery(None).map(Some)
    }

    #[cfg(feature = "encryption")]
    pub(in crate::inbox) async fn retire_other_keys(&self) -> Result<(), StoreError> {
        let mut last_seen = self.last_seen.lock().await;
        self.change(&mut last_seen, WrappedKeys::retire_others).await.map(drop)
    }

    pub(super) async fn forget_keys_before(&self, number: i64) -> Result<(), StoreError> {
        let mut last_seen = self.last_seen.lock().await;
        self.change(&mut last_seen, |wrapped, _| wrapped.forget_before(number)).await.map(drop)
    }

    /// Makes the tables ready for this handle, with `edit` applied to their keys.
    async fn change(
        &self,
        last_seen: &mut Option<WrappedKeys>,
        edit: impl Fn(&mut WrappedKeys, &Keyring),
    ) -> Result<Arc<DataKeys>, StoreError> {
        // It goes round again only after a write, by this call or by another.
        loop {
            let row = self.tables.keyring().await?;
            let stored = row.as_ref().map(WrappedKeys::of).transpose()?;
            let keys = stored.as_ref().map(|it| self.unwrap(it)).transpose()?.unwrap_or_default();
            let Some(keyring) = &self.keyring else { return Ok(keys.into()) };
            let mut wanted = match stored.clone().or_else(|| last_seen.clone()) {
                Some(wrapped) => wrapped,
                None => match self.first_keys(keyring).await? {
                    Some(wrapped) => wrapped,
                    None => continue,
                },
            };
            wanted.admit(keyring, &keys);
            if keys.clear_until == Some(i64::MAX) {
                wanted.trust_clear_rows(self.tables.newest_id().await?, &keys);
            }
            edit(&mut wanted, keyring);
            if stored.as_ref() == Some(&wanted) {
                self.expects_encrypted.fetch_or(!wanted.has_clear_rows(), Relaxed);
                *last_seen = stored;
                let keys = Arc::new(keys);
                self.serving.send_replace(Some(keys.clone()));
                return Ok(keys);
            }
            let revision = row.map_or(0, |row| row.revision).wrapping_add(1);
            self.tables.set_keyring(wanted.to_row(revision)?).await?;
        }
    }

    /// `None` if another handle has been quicker.
    async fn first_keys(&self, keyring: &Keyring) -> Result<Option<WrappedKeys>, StoreError> {
        let (tables, is_strict) = (&self.tables, self.expects_encrypted.load(Relaxed));
        let problem = if tables.has_encrypted_bodies().await? {
            KEYRING_LOST
        } else if is_strict && tables.newest_id().await? > 0 {
            NOT_YET_ENCRYPTED
        } else {
            let mut wrapped = WrappedKeys::default();
            wrapped.add_data_key(keyring);
            // The last id in clear text is known only once no more can be added.
            let last_id = if is_strict { 0 } else { i64::MAX };
            wrapped.trust_clear_rows(last_id, &wrapped.unwrap(Some(keyring))?);
            return Ok(Some(wrapped));
        };
        tables.keyring().await?.map(|_| None).ok_or_else(|| unusable(problem))
    }

    fn unwrap(&self, wrapped: &WrappedKeys) -> Result<DataKeys, StoreError> {
        let keys = wrapped.unwrap(self.keyring.as_ref())?;
        match keys.clear_until {
            Some(1..) if self.expects_encrypted.load(Relaxed) => Err(unusable(NOT_YET_ENCRYPTED)),
            _ => Ok(keys),
        }
    }
}
