//! Decides what a delivery does to an event that the inbox already has.

use std::collections::HashSet;

use futures_util::future::try_join_all;

use crate::delivery::{Key, Record};
use crate::inbox::state::State;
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

/// Stores the new ones in one commit, with the key of the `batch` that they were split from. Returns
/// `false` if all are duplicates.
pub(super) async fn store_unless_known(
    tables: &dyn Tables,
    mut arrivals: Vec<Arrival>,
    batch: Option<Key>,
) -> Result<bool, StoreError> {
    if arrivals.len() > 1 {
        let mut keys = HashSet::new();
        arrivals.retain(|arrival| keys.insert(arrival.event.key.clone()));
    }
    let mut has_stored = false;
    if arrivals.iter().all(|arrival| arrival.former_keys.is_empty()) {
        let are_new = insert(tables, &arrivals, batch).await?;
        has_stored = are_new.contains(&true);
        let mut are_new = are_new.into_iter();
        arrivals.retain(|_| are_new.next() == Some(false));
    }
    for some in arrivals.chunks(COPIES_AT_ONCE) {
        let stored = try_join_all(some.iter().map(|arrival| store_beside_copy(tables, arrival)));
        has_stored |= stored.await?.contains(&true);
    }
    Ok(has_stored)
}

pub(super) async fn is_stored_whole(
    tables: &dyn Tables,
    record: &Record,
) -> Result<bool, StoreError> {
    let keys = record.former_keys().into_iter().chain(record.key().cloned()).collect();
    let copy = find_copy(tables, keys, !record.recorded.is_in_apps_transaction()).await?;
    Ok(copy.is_some_and(|(_, known)| !matches!(known.state, State::Expired | State::Split)))
}

/// For an event that may be known. Returns `false` for a duplicate.
async fn store_beside_copy(tables: &dyn Tables, arrival: &Arrival) -> Result<bool, StoreError> {
    let Arrival { event, former_keys, is_body_signed } = arrival;
    let keys = [std::slice::from_ref(&event.key), former_keys].concat();
    // It goes round again only if another call has changed the event meanwhile, and the caller has a deadline.
    loop {
        match find_copy(tables, keys.clone(), event.heeds_store).await? {
            None => {}
            Some((_, Known { id: Some(id), state: State::Expired })) => {
                tables.change(Change::new(Action::Forget, &[]), vec![id]).await?;
            }
            Some((key, Known { id: Some(id), state: State::Dead | State::Unrouted }))
                if event.refusal.is_none() =>
            {
                let mut replacement = is_body_signed.then(|| event.clone());
                replacement.iter_mut().for_each(|new| new.delivery.event.set_key(&key));
                match tables.revive(id, replacement).await? {
                    Some(is_revived) => return Ok(is_revived),
                    None => continue,
                }
            }
            Some(_) => return Ok(false),
        }
        if insert(tables, std::slice::from_ref(arrival), None).await? == [true] {
            return Ok(true);
        }
    }
}

async fn insert(
    tables: &dyn Tables,
    arrivals: &[Arrival],
    batch: Option<Key>,
) -> Result<Vec<bool>, StoreError> {
    let events = || arrivals.iter().map(|arrival| &arrival.event);
    let are_new = tables.insert(events().cloned().collect(), batch).await?;
    for (event, _) in events().zip(&are_new).filter(|(_, is_new)| **is_new) {
        if let Some(cause) = &event.refusal {
            let key = event.key.as_str();
            tracing::error!(key, cause, "the event is stored as a dead letter");
        }
    }
    Ok(are_new)
}

/// The copy that counts, with its key.
async fn find_copy(
    tables: &dyn Tables,
    keys: Vec<Key>,
    heeds_store: bool,
) -> Result<Option<(Key, Known)>, StoreError> {
    let known = try_join_all(keys.iter().map(|key| tables.known(key.clone()))).await?;
    let copies = keys.into_iter().zip(known).filter_map(|(key, known)| Some((key, known?)));
    let copies = copies.filter(|(_, known)| known.id.is_some() || heeds_store);
    Ok(copies.min_by_key(|(_, known)| match known.state {
        State::Expired => 3,
        // The key of one attempt's signature can be left like this beside the event's own.
        State::Erased => 2,
        State::Dead | State::Unrouted => 1,
        _ => 0,
    }))
}
