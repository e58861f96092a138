//! What the producers with `after` send in a run, as a sample of the chains shows it.

use super::census::{Census, MessageSample, Route};
use super::follower::{Follower, Traced, draw_generation};
use super::topology::Topology;
use super::workload::Workload;
use crate::Result;
use crate::engine::Seed;
use crate::scenario::Design;
use crate::selector::Value;

/// The messages of each producer that sends by itself whose chains are followed.
const FIRST_MESSAGES: u32 = 4096;
/// The most messages that are kept of one later producer.
const MAX_KEPT: usize = 16_384;
/// A closed loop has no rate, and is taken to send so many messages.
const CLOSED_LOOP_MESSAGES: f64 = 1000.0;

#[derive(Default)]
pub(crate) struct LaterStage {
    /// How many it sends on average, if every consumer keeps up.
    pub messages: f64,
    pub mean_size: f64,
    /// Some of them, which are all equally likely.
    pub rows: Vec<Vec<Value>>,
}

/// One for each producer of the design, which is empty unless that has `after`.
pub(crate) fn later_stages(
    design: &Design,
    workload: &Workload,
    topology: &Topology,
) -> Result<Vec<LaterStage>> {
    if !design.has_chains() {
        return Ok(design.producers.iter().map(|_| LaterStage::default()).collect());
    }
    let seed = Seed::new(0).named("stages");
    let mut census = Census::new(workload, topology);
    let mut follower = Follower::new(design, workload, seed);
    let mut sent = vec![Vec::new(); design.producers.len()];
    for producer in 0..design.producers.len() {
        let mut sample = MessageSample::of_size(workload, producer, seed, FIRST_MESSAGES)?;
        let mut first = draw_generation(&mut sample, producer)?;
        let messages = workload.expected_messages(producer).unwrap_or(CLOSED_LOOP_MESSAGES);
        let weight = messages / first.len() as f64;
        first.iter_mut().for_each(|message| message.weight = weight);
        let mut keep = |message: &Traced, _: &[Route]| {
            if message.producer != producer {
                sent[message.producer].push(message.clone());
            }
        };
        // A loop that only a producer's `stop` or `messages` ends has shown what it sends by then.
        _ = follower.follow(&mut census, first, &mut keep);
    }
    let limits = design.producers.iter().map(|it| it.messages.map_or(f64::INFINITY, |n| n as f64));
    Ok(sent.iter().zip(limits).map(|(sent, limit)| LaterStage::of(sent, limit)).collect())
}

impl LaterStage {
    fn of(sent: &[Traced], limit: f64) -> Self {
        let all: f64 = sent.iter().map(|message| message.weight).sum();
        let step = all / sent.len().min(MAX_KEPT) as f64;
        let mut stage = Self { messages: all.min(limit), ..Self::default() };
        let mut passed = 0.0;
        for message in sent {
            stage.mean_size += f64::from(message.size) * message.weight / all;
            passed += message.weight;
            let due = (passed / step).round() as usize;
            stage.rows.resize(due.max(stage.rows.len()), message.row.clone());
        }
        stage
    }
}
