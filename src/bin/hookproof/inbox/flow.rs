//! `pause`, `resume` and `limit`. Each ends with all that is then paused or limited.

use hookproof::inbox::{EntryState, Filter, Inbox, Limit};
use serde_json::{Value, json};

use super::filter::Queues;
use crate::Result;
use crate::output::Report;

#[derive(clap::Args)]
#[command(next_help_heading = None)]
#[group(id = "numbers", required = true, multiple = true, args = ["per_second", "concurrency", "clear"])]
pub(super) struct LimitArguments {
    /// How many attempts may start in a second
    #[arg(long, value_name = "COUNT")]
    per_second: Option<u32>,
    /// How many events may be running at once
    #[arg(long, value_name = "COUNT")]
    concurrency: Option<u32>,
    /// Give each tenant an allowance of its own
    #[arg(long)]
    each_tenant: bool,
    /// Remove the limits that have this filter
    #[arg(long, conflicts_with_all = ["per_second", "concurrency", "each_tenant"])]
    clear: bool,
}

pub(super) async fn pause(inbox: &Inbox, queues: Queues) -> Result<Report> {
    inbox.pause(&queues.to_filter()).await?;
    rules(inbox, None).await
}

pub(super) async fn resume(inbox: &Inbox, queues: Queues) -> Result<Report> {
    let filter = queues.to_filter();
    let line = match inbox.resume(&filter).await? {
        true => Ok(format!("resumed {filter}")),
        false => Err(format!("there is no pause of {filter}")),
    };
    Ok(headed(line, rules(inbox, None).await?))
}

pub(super) async fn limit(
    inbox: &Inbox,
    arguments: LimitArguments,
    queues: Queues,
) -> Result<Report> {
    let filter = queues.to_filter();
    if arguments.clear {
        let line = match inbox.clear_limit(&filter).await? {
            true => Ok(format!("cleared the limit on {filter}")),
            false => Err(format!("there is no limit on {filter}")),
        };
        return Ok(headed(line, rules(inbox, None).await?));
    }
    let limit = arguments.per_second.into_iter().fold(Limit::new(), Limit::per_second);
    let limit = arguments.concurrency.into_iter().fold(limit, Limit::concurrency);
    inbox
        .set_limit(&filter, if arguments.each_tenant { limit.each_tenant() } else { limit })
        .await?;
    rules(inbox, None).await
}

fn headed(line: std::result::Result<String, String>, mut report: Report) -> Report {
    report.is_success = line.is_ok();
    report.lines.insert(0, line.unwrap_or_else(|line| line));
    report
}

/// The pauses and the limits that concern `consumer` or any, each with its pending entries.
pub(super) async fn rules(inbox: &Inbox, consumer: Option<&str>) -> Result<Report> {
    let pauses = inbox.pauses().await?.into_iter().map(|filter| (filter, None));
    let limits = inbox.limits().await?.into_iter().map(|(filter, limit)| (filter, Some(limit)));
    let (mut lines, mut paused, mut limited) = (Vec::new(), Vec::new(), Vec::new());
    for (filter, limit) in pauses.chain(limits) {
        let conditions = conditions(&filter);
        if conditions["consumer"]
            .as_str()
            .zip(consumer)
            .is_some_and(|(named, asked)| named != asked)
        {
            continue;
        }
        let entries = consumer.into_iter().fold(filter.clone(), Filter::consumer);
        let pending = inbox.count(&entries.state(EntryState::Pending)).await?;
        if let Some(limit) = limit {
            lines.push(format!("limited to {limit}: {filter} ({pending} pending)"));
            limited.push(json!({ "filter": conditions, "limit": limit, "pending": pending }));
        } else {
            lines.push(format!("paused: {filter} ({pending} pending)"));
            paused.push(json!({ "filter": conditions, "pending": pending }));
        }
    }
    Ok(Report { is_success: true, lines, json: json!({ "paused": paused, "limited": limited }) })
}

/// Only those that are set.
pub(super) fn conditions(filter: &Filter) -> Value {
    let mut fields = json!(filter);
    fields
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| value.is_string()));
    fields
}
