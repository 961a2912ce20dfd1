//! `hookproof inbox`

mod bulk;
mod entries;
mod filter;
mod open;

use std::collections::BTreeSet;
use std::time::Duration;

use bulk::Change;
use hookproof::dedup::{StoreError, StoreErrorKind};
use hookproof::inbox::{EntryState, Filter, Inbox};
use serde_json::json;

use crate::output::{Progress, Report, table};
use crate::{Error, Result};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    location: open::Location,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Count the events in each state. This is the default
    Counts,
    /// Say how many events are due, and for how long the oldest has been
    Backlog,
    /// List the events that meet a filter, without their bodies
    Find {
        #[command(flatten)]
        filter: filter::Flags,
        #[command(flatten)]
        page: entries::Page,
    },
    /// Show one event, with its recent attempts
    Show {
        /// An id from the first column of `find`
        id: u64,
        /// Print its body too
        #[arg(long)]
        body: bool,
    },
    /// List the dead letters, without their bodies
    Dead(entries::Page),
    /// Give dead letters a fresh set of attempts
    Requeue {
        /// Ids from the first column of `dead`
        #[arg(value_name = "ID", required_unless_present = "all", conflicts_with = "all")]
        ids: Vec<u64>,
        /// Requeue every dead letter
        #[arg(long)]
        all: bool,
    },
    /// Run done, unrouted or dead events again, if they have their bodies
    Replay(bulk::Arguments),
    /// Delete events in any state for good. A redelivery then counts as a duplicate
    Erase(bulk::Arguments),
    /// Delete dead letters for good. A redelivery then runs
    Purge(bulk::Arguments),
    /// Migrate the inbox to this release's tables. There is no way back
    Migrate,
}

pub(crate) fn run(arguments: Arguments, as_json: bool) -> Result<Report> {
    let Arguments { location, action } = arguments;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let inbox = async || location.open_as_it_is().await;
        let change = async |change, arguments| {
            bulk::Plan::new(change, arguments)?.run(&inbox().await?, as_json).await
        };
        match action.unwrap_or(Action::Counts) {
            Action::Counts => counts(&inbox().await?).await,
            Action::Backlog => backlog(&inbox().await?).await,
            Action::Find { filter, page } => {
                let filter = filter.to_filter()?;
                entries::find(&inbox().await?, &filter, page).await
            }
            Action::Show { id, body } => entries::show(&inbox().await?, id, body).await,
            Action::Dead(page) => entries::dead_letters(&inbox().await?, page).await,
            Action::Requeue { all: true, .. } => {
                let dead = Filter::new().state(EntryState::Dead);
                Ok(requeued(inbox().await?.replay(&dead).await?, &[]))
            }
            Action::Requeue { ids, .. } => {
                requeue(&inbox().await?, ids.into_iter().collect()).await
            }
            Action::Replay(arguments) => change(Change::Replay, arguments).await,
            Action::Erase(arguments) => change(Change::Erase, arguments).await,
            Action::Purge(arguments) => change(Change::Purge, arguments).await,
            Action::Migrate => migrate(&location, as_json).await,
        }
    });
    result.map_err(with_command_line_cure)
}

/// The library's own message names functions, which an operator cannot call.
fn with_command_line_cure(error: Error) -> Error {
    if is_outdated(&error) {
        return format!("{error}. From a shell, run `hookproof inbox migrate`").into();
    }
    error
}

fn is_outdated(error: &Error) -> bool {
    error.downcast_ref().map(StoreError::kind) == Some(StoreErrorKind::OlderSchema)
}

async fn counts(inbox: &Inbox) -> Result<Report> {
    let counts = inbox.counts().await?;
    let counts = [
        ("pending", counts.pending()),
        ("retrying", counts.retrying()),
        ("running", counts.running()),
        ("done", counts.done()),
        ("unrouted", counts.unrouted()),
        ("dead", counts.dead()),
    ];
    Ok(Report {
        is_success: true,
        lines: table(counts.map(|(state, count)| [state.into(), count.to_string()])),
        json: counts.into_iter().collect(),
    })
}

async fn backlog(inbox: &Inbox) -> Result<Report> {
    let backlog = inbox.backlog().await?;
    let (due, age) = (backlog.due(), backlog.oldest_age());
    let unfinished = backlog.oldest_unfinished_age();
    let text = |age: Option<Duration>| {
        age.map_or("-".into(), |age| {
            humantime::format_duration(Duration::from_secs(age.as_secs())).to_string()
        })
    };
    Ok(Report {
        is_success: true,
        lines: table([
            ["due".into(), due.to_string()],
            ["oldest".into(), text(age)],
            ["oldest unfinished".into(), text(unfinished)],
        ]),
        json: json!({
            "due": due,
            "oldest_age_seconds": age.map(|age| age.as_secs_f64()),
            "oldest_unfinished_age_seconds": unfinished.map(|age| age.as_secs_f64()),
        }),
    })
}

async fn migrate(location: &open::Location, as_json: bool) -> Result<Report> {
    let is_old = match location.open_as_it_is().await {
        Err(error) if is_outdated(&error) => true,
        opened => opened.map(|_| false)?,
    };
    let heading = "migrating; this waits for open transactions, and takes a while on a large table";
    let _progress = is_old.then(|| Progress::start(heading, as_json));
    location.migrate().await?;
    let line = if is_old { "migrated" } else { "the inbox needs no migration" };
    Ok(Report { is_success: true, lines: vec![line.into()], json: json!({ "migrated": is_old }) })
}

async fn requeue(inbox: &Inbox, ids: BTreeSet<u64>) -> Result<Report> {
    let (mut count, mut not_dead) = (0, Vec::new());
    for id in ids {
        match inbox.requeue(id).await {
            Ok(true) => count += 1,
            Ok(false) => not_dead.push(id),
            Err(error) => return Err(format!("at id {id}, with {count} requeued: {error}").into()),
        }
    }
    Ok(requeued(count, &not_dead))
}

fn requeued(count: u64, not_dead: &[u64]) -> Report {
    let mut lines = vec![format!("requeued {count}")];
    lines.extend(not_dead.iter().map(|id| format!("{id} is not a dead letter")));
    let json = json!({ "requeued": count, "not_dead": not_dead });
    Report { is_success: not_dead.is_empty(), lines, json }
}
