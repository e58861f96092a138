//! Finds the cheapest counts and settings of one candidate.
//!
//! Every configuration goes through [`Candidate::judge`], which keeps the cheapest that passes.

use indexmap::IndexSet;

use super::candidate::Candidate;
use super::configuration::{Configuration, Tuning};
use super::layouts::Layout;
use crate::Result;
use crate::analysis::progress::Task;
use crate::model::broker::queue_model;

/// The prefetches on offer: from fair sharing, by pipelines of a few messages, to room for a backlog.
const PREFETCHES: [u32; 5] = [1, 2, 4, 10, 1000];
/// These prefetches are tried on one consumer at a time, and never on all at once.
const FINE_PREFETCHES: [u32; 2] = [2, 4];
/// The larger pages on offer, as multiples of the page size.
const PAGE_FACTORS: [u32; 2] = [10, 100];
/// Unusual counts cost many runs, so they are tried with only this many of the mildest tunings.
const TUNINGS_WITH_UNUSUAL_COUNTS: usize = 2;

/// Where to begin: what has worked for a like candidate.
pub(super) struct Hint {
    pub configuration: Configuration,
    /// Once so few instances will do, settings are not varied to save more.
    pub few_enough_instances: u64,
}

impl Hint {
    pub fn from_best_of(candidate: &Candidate<'_>) -> Option<Self> {
        let configuration = candidate.best.clone()?;
        Some(Self { configuration, few_enough_instances: candidate.instances() })
    }
}

pub(super) fn size(candidate: &mut Candidate<'_>, hint: Option<&Hint>, task: &Task) -> Result<()> {
    find_any_that_passes(candidate, hint, task)?;
    remove_instances(candidate, hint, task)?;
    undo_needless_settings(candidate, task)
}

fn find_any_that_passes(
    candidate: &mut Candidate<'_>,
    hint: Option<&Hint>,
    task: &Task,
) -> Result<()> {
    let sizes = &candidate.layout.sizes;
    let tunings = broad_tunings(candidate, hint);
    if let Some(hint) = hint {
        let mut hinted = hint.configuration.clone();
        for (count, least) in hinted.counts.iter_mut().zip(sizes.least(candidate.times)) {
            *count = least.max(*count);
        }
        let options = tunings.iter().map(|tuning| hinted.with_tuning(tuning.clone())).collect();
        first_passing(candidate, options, task)?;
    }
    for (place, tuning) in tunings.iter().enumerate() {
        if candidate.best.is_some() {
            break;
        }
        let mut starts = vec![sizes.ample(candidate.times)];
        if place < TUNINGS_WITH_UNUSUAL_COUNTS && hint.is_none() {
            starts.extend(sizes.unusual(candidate.times));
        }
        find_fewest_instances(candidate, tuning, &starts, task)?;
    }
    Ok(())
}

/// Takes away one instance at a time, with other settings if it takes those.
fn remove_instances(candidate: &mut Candidate<'_>, hint: Option<&Hint>, task: &Task) -> Result<()> {
    let least = candidate.layout.sizes.least(candidate.times);
    while let Some(best) = candidate.best.clone() {
        let consumers = best.consumers_above(&least);
        let mut options = Vec::from_iter(consumers.iter().map(|&index| best.with_one_fewer(index)));
        if hint.is_none_or(|hint| candidate.instances() > hint.few_enough_instances) {
            for &index in &consumers {
                options.extend(retuned(candidate, &best.with_one_fewer(index), index));
            }
        }
        let Some(cheaper) = first_passing(candidate, options, task)? else { break };
        find_fewest_instances(candidate, &cheaper.tuning, &[cheaper.counts], task)?;
    }
    Ok(())
}

/// Keeps the counts, with as few changed settings as will do and the smallest page.
fn undo_needless_settings(candidate: &mut Candidate<'_>, task: &Task) -> Result<()> {
    let layout = candidate.layout;
    let larger_pages = larger_pages(candidate).into_iter().map(Some);
    for page_size in [None].into_iter().chain(larger_pages) {
        try_if_cheaper(candidate, Tuning { page_size, ..Tuning::none(layout) }, task)?;
        let tuning = candidate.configuration().tuning;
        try_if_cheaper(candidate, Tuning { page_size, ..tuning }, task)?;
    }
    for index in 0..layout.prefetches.len() {
        let mut tuning = candidate.configuration().tuning;
        tuning.prefetches[index] = None;
        try_if_cheaper(candidate, tuning, task)?;
    }
    Ok(())
}

/// Tries the best counts with `tuning`.
fn try_if_cheaper(candidate: &mut Candidate<'_>, tuning: Tuning, task: &Task) -> Result<()> {
    let Some(best) = &candidate.best else { return Ok(()) };
    let configuration = best.with_tuning(tuning);
    if candidate.would_be_best(&configuration) {
        candidate.judge(&configuration, task)?;
    }
    Ok(())
}

fn first_passing(
    candidate: &mut Candidate<'_>,
    options: Vec<Configuration>,
    task: &Task,
) -> Result<Option<Configuration>> {
    for configuration in options {
        if candidate.judge(&configuration, task)?.is_none() {
            return Ok(Some(configuration));
        }
    }
    Ok(None)
}

/// Comes down from the first of the counts in `starts` that passes with `tuning`.
fn find_fewest_instances(
    candidate: &mut Candidate<'_>,
    tuning: &Tuning,
    starts: &[Vec<u32>],
    task: &Task,
) -> Result<()> {
    let Candidate { layout, times, .. } = *candidate;
    let mut judge = |counts: &[u32]| {
        candidate.judge(&Configuration { counts: counts.to_vec(), tuning: tuning.clone() }, task)
    };
    layout.sizes.fewest(times, starts, &mut judge).map(drop)
}

/// Changes to all consumers at once, the mildest first. [`undo_needless_settings`] later finds
/// which part of one is needed.
fn broad_tunings(candidate: &Candidate<'_>, hint: Option<&Hint>) -> IndexSet<Tuning> {
    let layout = candidate.layout;
    let prefetches = prefetches(layout);
    let lowest = Tuning::uniform(layout, prefetches[0]);

    let mut tunings = IndexSet::from([Tuning::none(layout)]);
    if let Some(hint) = hint {
        tunings.insert(Tuning { page_size: None, ..hint.configuration.tuning.clone() });
    }
    for prefetch in prefetches {
        if !FINE_PREFETCHES.contains(prefetch) {
            tunings.insert(Tuning::uniform(layout, *prefetch));
        }
    }
    if layout.shares_pages
        && let Some(busiest) = busiest_consumer(layout)
    {
        // The busiest consumer's backlog then waits in its own buffer, and not in the shared page.
        let mut tuning = lowest.clone();
        tuning.set_prefetch(layout, busiest, prefetches[prefetches.len() - 1]);
        tunings.insert(tuning);
    }
    let page_size = larger_pages(candidate).pop();
    tunings.insert(Tuning { page_size, ..Tuning::none(layout) });
    tunings.insert(Tuning { page_size, ..lowest });
    tunings
}

/// `configuration` with each other prefetch for the consumer at `index`.
fn retuned(
    candidate: &Candidate<'_>,
    configuration: &Configuration,
    index: usize,
) -> Vec<Configuration> {
    let layout = candidate.layout;
    let mut options = Vec::new();
    for &prefetch in prefetches(layout) {
        let mut option = configuration.clone();
        option.tuning.set_prefetch(layout, index, prefetch);
        options.push(option);
    }
    // Where pages are shared, another consumer's backlog may be what holds this one up.
    if layout.shares_pages {
        for tuning in broad_tunings(candidate, None) {
            options.push(configuration.with_tuning(tuning));
        }
    }
    options
}

/// The first of the consumers with the highest load.
fn busiest_consumer(layout: &Layout) -> Option<usize> {
    let consumers = &layout.sizes.consumers;
    consumers.iter().position(|consumer| consumers.iter().all(|other| other.load <= consumer.load))
}

/// A client that counts no messages either buffers or does not, so only a prefetch of 1 is on offer.
fn prefetches(layout: &Layout) -> &'static [u32] {
    if layout.design().broker.lacks.has("prefetch") { &PREFETCHES[..1] } else { &PREFETCHES }
}

fn larger_pages(candidate: &Candidate<'_>) -> Vec<u32> {
    let broker = &candidate.layout.design().broker;
    match queue_model(broker.matching).page_size(&broker.destination) {
        Some(size) if candidate.layout.shares_pages && candidate.may_enlarge_page => {
            PAGE_FACTORS.map(|factor| size.saturating_mul(factor)).to_vec()
        }
        _ => Vec::new(),
    }
}
