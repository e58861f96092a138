//! `[broker]`, with the gaps filled by its profile.

use crate::Result;
use crate::engine::Span;
use crate::scenario::field::Field;
use crate::scenario::profile::Profile;
use crate::scenario::{Backoff, BrokerSettings, Costs, DestinationSettings, Matching, Threads};

const MAX_CORES: u32 = 4096;
const MAX_THREADS: u32 = 1_000_000;
const UNVALIDATED: &str = "modelled from documentation, not validated";

pub(super) fn settings(profile: &Profile) -> Result<BrokerSettings> {
    let field = |path| profile.field(path);
    let matching = field("matching").word()?;
    Ok(BrokerSettings {
        profile: profile.name.clone(),
        caveat: caveat(profile, matching),
        dialect: field("dialect").word()?,
        matching,
        cores: field("cores").whole(1..=MAX_CORES)?,
        threads: threads(field("threads"))?,
        thread_memory: super::small_size(field("thread_memory"))?,
        base_threads: field("base_threads").whole(0..=MAX_THREADS)?,
        threads_per_destination: field("threads_per_destination").whole(1..=1000)?,
        max_threads: field("max_threads").limit(Field::positive_count)?,
        time_slice: field("time_slice").positive_span()?,
        worker_wait: field("worker_wait").span()?,
        cold_after: field("cold_after").span()?,
        cold_factor: field("cold_factor").number_in(1.0..=1000.0)?,
        total_memory: field("total_memory").limit(Field::positive_bytes)?,
        store_limit: field("store_limit").limit(Field::positive_bytes)?,
        message_overhead: super::small_size(field("message_overhead"))?,
        disk_write: field("disk_write").span()?,
        network_delay: field("network_delay").span()?,
        queue_prefetch: field("queue_prefetch").limit(Field::count)?,
        topic_prefetch: field("topic_prefetch").limit(Field::count)?,
        durable_prefetch: field("durable_prefetch").limit(Field::count)?,
        consumer_window: field("consumer_window").limit(Field::positive_bytes)?,
        cost: costs(profile)?,
        destination: destination_settings(profile)?,
        assumptions: profile.assumptions(),
    })
}

pub(super) fn destination_settings(profile: &Profile) -> Result<DestinationSettings> {
    let field = |path| profile.field(path);
    Ok(DestinationSettings {
        page_size: field("page_size").limit(Field::positive_count)?,
        page_bytes: field("page_bytes").limit(Field::positive_bytes)?,
        memory_limit: field("memory_limit").limit(Field::positive_bytes)?,
        when_full: field("when_full").word()?,
        spool_at: field("spool_at").number_in(0.01..=1.0)?,
        expiry_period: field("expiry_period").limit(expiry_period)?.flatten(),
        sweep_size: field("sweep_size").limit(Field::positive_count)?,
        expired: field("expired").word()?,
        dead_letter_non_persistent: field("dead_letter_non_persistent").flag()?,
        prioritized: field("prioritized").flag()?,
        max_groups: field("max_groups").limit(Field::positive_count)?,
        max_redeliveries: field("max_redeliveries").limit(Field::count)?,
        redelivery_delay: field("redelivery_delay").span()?,
        redelivery_backoff: Backoff {
            factor: field("redelivery_backoff.factor").number_in(1.0..=1000.0)?,
            max: field("redelivery_backoff.max").limit(Field::positive_span)?,
        },
        pending_limit: field("pending_limit").limit(Field::count)?.map(u64::from),
    })
}

/// Like ActiveMQ's `expireMessagesPeriod`, which counts milliseconds and turns the sweep off at zero.
fn expiry_period(field: Field) -> Result<Option<Span>> {
    match field.span()? {
        Span::ZERO => Ok(None),
        period if period < Span::from_millis(1) => Err(field.must_be("at least 1ms")),
        period => Ok(Some(period)),
    }
}

fn costs(profile: &Profile) -> Result<Costs> {
    let cost = |path| profile.field(path).span();
    let selector = cost("cost.selector")?;
    Ok(Costs {
        receive: cost("cost.receive")?,
        parse: cost("cost.parse")?,
        selector,
        topic_selector: profile.get("cost.topic_selector").map_or(Ok(selector), Field::span)?,
        dispatch: cost("cost.dispatch")?,
        ack: cost("cost.ack")?,
        context_switch: cost("cost.context_switch")?,
        persist: cost("cost.persist")?,
        consumer: cost("cost.consumer")?,
        destination: cost("cost.destination")?,
    })
}

fn threads(field: Field) -> Result<Threads> {
    match field.node.as_text() {
        Some(text) if text.parse::<i64>().is_err() => {
            field.word().map_err(|error| error.help("a number is the size of a fixed pool"))
        }
        _ => field.whole(1..=MAX_THREADS).map(Threads::Fixed),
    }
}

fn caveat(profile: &Profile, matching: Matching) -> Option<String> {
    let unvalidated = match matching {
        Matching::Window => return profile.caveat.clone(),
        Matching::Cursor => format!("Cursor matching is {UNVALIDATED}."),
        Matching::Scan => format!("Scan matching is {UNVALIDATED}."),
    };
    Some(match &profile.caveat {
        Some(caveat) if caveat.contains(UNVALIDATED) => caveat.clone(),
        Some(caveat) => format!("{caveat} {unvalidated}"),
        None => unvalidated,
    })
}
