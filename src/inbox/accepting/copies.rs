//! Decides what a delivery does to an event that the inbox already has.

use futures_util::future::try_join_all;

use crate::delivery::Key;
use crate::inbox::state::State;
use crate::inbox::tables::{Action, Known, NewEvent, Tables};
use crate::storage::StoreError;

/// Returns `false` for a duplicate. An earlier release may have stored the event under one of
/// `former_keys`. A body that is not all signed never replaces a stored one, since a replay can have
/// changed it.
pub(super) async fn store_unless_known(
    tables: &dyn Tables,
    mut event: NewEvent,
    former_keys: Vec<Key>,
    is_body_signed: bool,
) -> Result<bool, StoreError> {
    let mut may_be_known = !former_keys.is_empty();
    // It goes round again only if another call has changed the event meanwhile, and the caller has a deadline.
    loop {
        if !may_be_known && insert(tables, &event).await? {
            return Ok(true);
        }
        may_be_known = false;
        match find_copy(tables, &event, &former_keys).await? {
            None => {}
            Some((_, Known { id: Some(id), state: State::Expired })) => {
                tables.change(Action::Forget, vec![id], vec![State::Expired]).await?;
            }
            Some((key, Known { id: Some(id), state: State::Dead | State::Unrouted }))
                if event.refusal.is_none() =>
            {
                event.delivery.event.set_key(&key);
                if tables.revive(id, is_body_signed.then(|| event.clone())).await? {
                    return Ok(true);
                }
                event.delivery.event.set_key(&event.key);
                may_be_known = true;
            }
            Some(_) => return Ok(false),
        }
    }
}

async fn insert(tables: &dyn Tables, event: &NewEvent) -> Result<bool, StoreError> {
    let is_new = tables.insert(event.clone()).await?;
    if let Some(cause) = event.refusal.as_deref().filter(|_| is_new) {
        tracing::error!(key = event.key.as_str(), cause, "the event is stored as a dead letter");
    }
    Ok(is_new)
}

/// The copy that counts, with its key.
async fn find_copy(
    tables: &dyn Tables,
    event: &NewEvent,
    former_keys: &[Key],
) -> Result<Option<(Key, Known)>, StoreError> {
    let keys = || [&event.key].into_iter().chain(former_keys).cloned();
    let known = try_join_all(keys().map(|key| tables.known(key))).await?;
    let copies = keys().zip(known).filter_map(|(key, known)| Some((key, known?)));
    let copies = copies.filter(|(_, known)| known.id.is_some() || event.heeds_store);
    Ok(copies.min_by_key(|(_, known)| match known.state {
        State::Expired => 3,
        // The key of one attempt's signature can be left like this beside the event's own.
        State::Erased => 2,
        State::Dead | State::Unrouted => 1,
        _ => 0,
    }))
}
