use std::any::TypeId;
use std::future::{Ready, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Either;

use super::{Claim, DedupStore, MemoryStore};
use crate::delivery::Key;
use crate::storage::{Owner, StoreError, StoreFuture};

type Answer<'a, T> = Either<Ready<Result<T, StoreError>>, StoreFuture<'a, T>>;

/// [`DedupStore`] in a form that can be a trait object, so that a receiver needs no type parameter.
/// A method may do its work when it is called, before its future is polled.
pub(crate) trait DynStore: Send + Sync {
    fn claim<'a>(&'a self, key: &'a Key, owner: Owner, lease: Duration) -> Answer<'a, Claim>;
    fn renew<'a>(&'a self, key: &'a Key, owner: Owner, lease: Duration) -> Answer<'a, Claim>;
    fn complete<'a>(&'a self, key: &'a Key, retention: Duration) -> Answer<'a, ()>;
    fn release<'a>(&'a self, key: &'a Key, owner: Owner) -> Answer<'a, ()>;
}

impl<S: DedupStore> DynStore for S {
    fn claim<'a>(&'a self, key: &'a Key, owner: Owner, lease: Duration) -> Answer<'a, Claim> {
        answer::<S, _, _>(move || DedupStore::claim(self, key, owner, lease))
    }

    fn renew<'a>(&'a self, key: &'a Key, owner: Owner, lease: Duration) -> Answer<'a, Claim> {
        answer::<S, _, _>(move || DedupStore::renew(self, key, owner, lease))
    }

    fn complete<'a>(&'a self, key: &'a Key, retention: Duration) -> Answer<'a, ()> {
        answer::<S, _, _>(move || DedupStore::complete(self, key, retention))
    }

    fn release<'a>(&'a self, key: &'a Key, owner: Owner) -> Answer<'a, ()> {
        answer::<S, _, _>(move || DedupStore::release(self, key, owner))
    }
}

/// The memory store never waits, so its future needs no box.
fn answer<'a, S: 'static, T, F>(call: impl Fn() -> F) -> Answer<'a, T>
where
    F: Future<Output = Result<T, StoreError>> + Send + 'a,
{
    let is_memory = TypeId::of::<S>() == TypeId::of::<MemoryStore>();
    match is_memory.then(|| call().now_or_never()).flatten() {
        Some(result) => Either::Left(ready(result)),
        None => Either::Right(Box::pin(call())),
    }
}
