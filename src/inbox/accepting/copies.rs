//! Decides what a delivery does to an event that the inbox already has.

use std::collections::HashSet;

use futures_util::future::try_join_all;

use crate::delivery::{Key, Record};
use crate::inbox::keys::DataKeys;
use crate::inbox::state::State;
use crate::inbox::stored::Kind;
use crate::inbox::tables::{Action, Change, Known, NewEvent, Tables};
use crate::storage::StoreError;

/// How many known items of a batch are looked at together. They share their calls to the database.
const COPIES_AT_ONCE: usize = 256;

pub(super) struct Arrival {
    pub(super) event: NewEvent,
    /// An earlier release may have stored the event under one of these.
    pub(super) former_keys: Vec<Key>,
    /// A body that is not all signed never replaces a stored one, since a replay can have changed it.
    pub(super) is_body_signed: bool,
}

impl Arrival {
    fn keys(&self) -> impl Iterator<Item = Key> {
        [&self.event.key].into_iter().chain(&self.former_keys).cloned()
    }
}

/// Stores the new ones in one commit, with the key of the `batch` that they were split from. Returns
/// `false` if all are duplicates.
pub(super) async fn store_unless_known(
    tables: &dyn Tables,
    keys: &DataKeys,
    mut arrivals: Vec<Arrival>,
    batch: Option<Key>,
) -> Result<bool, StoreError> {
    if arrivals.len() > 1 {
        let mut seen = HashSet::new();
        arrivals.retain(|arrival| seen.insert(arrival.event.key.clone()));
    }
    let mut has_stored = false;
    if arrivals.iter().all(|arrival| arrival.former_keys.is_empty()) {
        let are_new = insert(tables, keys, &arrivals, batch).await?;
        has_stored = are_new.contains(&true);
        let mut are_new = are_new.into_iter();
        arrivals.retain(|_| are_new.next() == Some(false));
    }
    for some in arrivals.chunks(COPIES_AT_ONCE) {
        let copies = some.iter().zip(find_copies(tables, some).await?);
        let stored = copies.map(|(arrival, copy)| store_beside(tables, keys, arrival, copy));
        has_stored |= try_join_all(stored).await?.contains(&true);
    }
    Ok(has_stored)
}

pub(super) async fn is_stored_whole(
    tables: &dyn Tables,
    record: &Record,
) -> Result<bool, StoreError> {
    let keys = Vec::from_iter(record.former_keys().into_iter().chain(record.key().cloned()));
    let known = tables.known(keys.clone()).await?;
    let copy =
        copy_that_counts(keys.into_iter().zip(known), !record.recorded.is_in_apps_transaction());
    Ok(copy.is_some_and(|(_, known)| !matches!(known.state, State::Expired | State::Split)))
}

/// For an event that may be known. Returns `false` for a duplicate.
async fn store_beside(
    tables: &dyn Tables,
    keys: &DataKeys,
    arrival: &Arrival,
    mut copy: Option<(Key, Known)>,
) -> Result<bool, StoreError> {
    let (Arrival { event, is_body_signed, .. }, alone) = (arrival, std::slice::from_ref(arrival));
    // It goes round again only if another call has changed the event meanwhile, and the caller has a deadline.
    loop {
        let is_key_free = match copy {
            None => true,
            Some((_, Known { id: Some(id), state: State::Expired })) => {
                tables.change(Change::new(Action::Forget, &[]), vec![id]).await?;
                true
            }
            Some((key, Known { id: Some(id), state: State::Dead | State::Unrouted }))
                if event.refusal.is_none() =>
            {
                let mut replacement = is_body_signed.then(|| event.clone());
                replacement.iter_mut().for_each(|new| new.delivery.event.set_key(&key));
                let replacement = replacement.map(|new| encrypted(keys, new));
                if let Some(is_revived) = tables.revive(id, replacement).await? {
                    return Ok(is_revived);
                }
                false
            }
            Some(_) => return Ok(false),
        };
        if is_key_free && insert(tables, keys, alone, None).await? == [true] {
            return Ok(true);
        }
        copy = find_copies(tables, alone).await?.pop().flatten();
    }
}

fn encrypted(keys: &DataKeys, mut new: NewEvent) -> NewEvent {
    keys.encrypt(Kind::Event, &mut new.delivery);
    new.refusal = new.refusal.map(|error| keys.encrypt_error(&new.key, &error));
    new
}

async fn insert(
    tables: &dyn Tables,
    keys: &DataKeys,
    arrivals: &[Arrival],
    batch: Option<Key>,
) -> Result<Vec<bool>, StoreError> {
    let events = || arrivals.iter().map(|arrival| &arrival.event);
    let are_new =
        tables.insert(events().map(|new| encrypted(keys, new.clone())).collect(), batch).await?;
    for (event, _) in events().zip(&are_new).filter(|(_, is_new)| **is_new) {
        if let Some(cause) = &event.refusal {
            let key = event.key.as_str();
            tracing::error!(key, cause, "the event is stored as a dead letter");
        }
    }
    Ok(are_new)
}

/// The copy of each arrival, with its key.
async fn find_copies(
    tables: &dyn Tables,
    arrivals: &[Arrival],
) -> Result<Vec<Option<(Key, Known)>>, StoreError> {
    let mut known =
        tables.known(arrivals.iter().flat_map(Arrival::keys).collect()).await?.into_iter();
    let copy = |arrival: &Arrival| {
        copy_that_counts(arrival.keys().zip(&mut known), arrival.event.heeds_store)
    };
    Ok(arrivals.iter().map(copy).collect())
}

fn copy_that_counts(
    answers: impl Iterator<Item = (Key, Option<Known>)>,
    heeds_store: bool,
) -> Option<(Key, Known)> {
    let copies = answers.filter_map(|(key, known)| Some((key, known?)));
    let copies = copies.filter(|(_, known)| known.id.is_some() || heeds_store);
    copies.min_by_key(|(_, known)| match known.state {
        State::Expired => 3,
        // The key of one attempt's signature can be left like this beside the event's own.
        State::Erased => 2,
        State::Dead | State::Unrouted => 1,
        _ => 0,
    })
}
