//! Follows messages from stage to stage by arithmetic, without simulating a broker.
//!
//! A message stands for its `weight` of real ones, so `share`, `burst` and failures cost no draws.

use indexmap::IndexSet;
use rand::seq::SliceRandom;

use super::census::{Census, MessageSample, Route};
use super::topology::Topology;
use super::workload::{Message, Retries, Stream, Workload};
use crate::engine::{Rng, Seed, SimTime};
use crate::scenario::{Consumer, Design, Kind, Trigger};
use crate::selector::{Compiled, Value};
use crate::{Error, Result};

/// A loop is followed until so small a share of its first messages is left.
const NEGLIGIBLE_SHARE: f64 = 1e-4;
/// A loop is endless if it carries no less in one stretch of so many generations than in the one before.
const STRETCH: u64 = 64;
/// A loop that is still shrinking after so many is left at that.
const MAX_GENERATIONS: u64 = 10_000;
/// A loop is followed with no more messages than stand for one each, unless those are fewer than this.
const MIN_KEPT: usize = 64;
/// A generation has at most so many times the messages of the first.
const MAX_GROWTH: usize = 16;
/// A consumer that fails only at times is taken to fail so seldom, which still shows where its retries go.
const SELDOM: f64 = 1e-9;
/// So many messages are followed together.
pub(crate) const GENERATION: usize = 4096;
/// The messages of each producer with which endless loops are looked for.
const LOOP_SAMPLE: u32 = 1024;

#[derive(Clone, Debug)]
pub(crate) struct Traced {
    pub producer: usize,
    pub row: Vec<Value>,
    pub priority: u8,
    /// The size of its body.
    pub size: u32,
    pub retries: Retries,
    pub weight: f64,
}

impl Traced {
    pub fn new(producer: usize, message: &Message) -> Self {
        let Message { ref values, priority, size, .. } = *message;
        let retries = Retries::default();
        Self { producer, row: values.clone(), priority, size, retries, weight: 1.0 }
    }
}

/// The producers of a loop that never ends, each sending after the one before.
pub(crate) struct EndlessLoop(Vec<usize>);

pub(crate) struct Follower<'a> {
    design: &'a Design,
    workload: &'a Workload,
    /// For each producer that is followed.
    streams: Vec<Option<Stream<'a>>>,
    /// For each consumer, its `fails`.
    poisons: Vec<Option<Compiled>>,
    /// For each producer, the one on whose message it last sent.
    causes: Vec<usize>,
    rng: Rng,
}

impl<'a> Follower<'a> {
    pub fn new(design: &'a Design, workload: &'a Workload, seed: Seed) -> Self {
        let mut streams = Vec::new();
        for (index, producer) in design.producers.iter().enumerate() {
            streams.push(producer.after().and_then(|_| workload.stream(index, seed).ok()));
        }
        let poison =
            |consumer: &Consumer| Some(consumer.fails.as_ref()?.compile(workload.schema()));
        Self {
            design,
            workload,
            streams,
            poisons: design.consumers.iter().map(poison).collect(),
            causes: vec![0; design.producers.len()],
            rng: seed.named("follower").stream(),
        }
    }

    /// Leaves out the producers that end with their `stop` or their `messages`.
    pub fn lasting_only(mut self) -> Self {
        for (stream, producer) in self.streams.iter_mut().zip(&self.design.producers) {
            stream.take_if(|_| producer.stop != SimTime::NEVER || producer.messages.is_some());
        }
        self
    }

    /// Shows `visit` each message of the first `generation` and each that follows from them, with its routes.
    pub fn follow(
        &mut self,
        census: &mut Census<'_>,
        mut generation: Vec<Traced>,
        visit: &mut dyn FnMut(&Traced, &[Route]),
    ) -> Result<(), EndlessLoop> {
        let (first_count, first_weight) = (generation.len(), weight_of(&generation));
        let longest_chain = self.streams.iter().flatten().count() as u64;
        let most_retries = self.design.producers.iter().filter_map(|it| it.after()?.at_most);
        let longest_with_retries = longest_chain * (1 + most_retries.map(u64::from).sum::<u64>());
        let (mut last_stretch, mut this_stretch) = (f64::INFINITY, 0.0);
        for number in 1..=MAX_GENERATIONS {
            let mut next = Vec::new();
            for message in &generation {
                let routes = census.routes(&message.row);
                visit(message, routes);
                self.add_offspring(message, routes, &mut next);
            }
            generation = next;
            let share_left = weight_of(&generation) / first_weight;
            let is_in_loop = number > longest_chain;
            if generation.is_empty() || (is_in_loop && share_left < NEGLIGIBLE_SHARE) {
                break;
            }
            let growth = if is_in_loop { share_left.min(1.0) } else { MAX_GROWTH as f64 };
            self.thin(&mut generation, MIN_KEPT.max((first_count as f64 * growth) as usize));

            this_stretch += share_left;
            if number % STRETCH == 0 {
                if number > longest_with_retries && this_stretch >= last_stretch * (1.0 - 1e-9) {
                    return Err(self.loop_behind(generation[0].producer));
                }
                last_stretch = std::mem::take(&mut this_stretch);
            }
        }
        Ok(())
    }

    /// What `consumer` would send if it were done with `message` at the first try.
    pub fn sent_on_success(&mut self, consumer: usize, message: &Traced) -> Vec<Traced> {
        let mut sent = Vec::new();
        for sender in self.triggered(consumer, Trigger::Success, message) {
            sent.extend(self.derive(sender, message, 1.0));
        }
        sent
    }

    fn add_offspring(&mut self, message: &Traced, routes: &[Route], offspring: &mut Vec<Traced>) {
        for route in routes {
            for receivers in route.copies() {
                for receiver in receivers {
                    let consumer = &self.design.consumers[receiver.consumer];
                    let services = match route.kind {
                        Kind::Topic if !consumer.shared => f64::from(consumer.count),
                        _ => 1.0 / receivers.len() as f64,
                    };
                    self.add_sends(receiver.consumer, message, services, offspring);
                }
            }
        }
    }

    /// Adds what a consumer sends for `message`, of which it gets so many `copies`.
    fn add_sends(&mut self, index: usize, message: &Traced, copies: f64, sent: &mut Vec<Traced>) {
        let design = self.design;
        let consumer = &design.consumers[index];
        let after = |sender: usize| design.producers[sender].after().expect("it is a sender");
        let failure_rate = match &self.poisons[index] {
            Some(poison) if poison.matches(&message.row) => 1.0,
            _ if consumer.is_failing_at_times() => consumer.failure_rate.max(SELDOM),
            _ => consumer.failure_rate,
        };
        let mut caught = 0.0_f64;
        for sender in self.triggered(index, Trigger::Failure, message) {
            caught = caught.max(failure_rate * after(sender).share);
            sent.extend(self.derive(sender, message, copies * failure_rate));
        }
        let tries = consumer.mean_tries(failure_rate - caught, &design.broker.destination);
        for sender in self.triggered(index, Trigger::Success, message) {
            let seen = if after(sender).in_transaction { 1.0 - failure_rate } else { 1.0 };
            sent.extend(self.derive(sender, message, copies * tries * seen));
        }
    }

    fn triggered(&self, consumer: usize, ending: Trigger, message: &Traced) -> Vec<usize> {
        let chains = self.workload.chains();
        let in_hand = (&message.row[..], &message.retries);
        let senders = chains.senders(consumer).iter().copied();
        senders
            .filter(|&sender| chains.is_triggered(self.design, sender, ending, in_hand))
            .collect()
    }

    /// The message of `sender` for so many `services` of `cause`, unless it sends none.
    fn derive(&mut self, sender: usize, cause: &Traced, services: f64) -> Option<Traced> {
        let producer = &self.design.producers[sender];
        let weight = cause.weight * services * producer.after()?.share * f64::from(producer.burst);
        let stream = self.streams[sender].as_mut().filter(|_| weight > 0.0)?;
        stream.derive(SimTime::START, &cause.row, cause.priority);
        self.causes[sender] = cause.producer;
        let retries = cause.retries.after(sender, self.design);
        Some(Traced { retries, weight, ..Traced::new(sender, stream.message()) })
    }

    /// Keeps at `most` so many, which then stand for all.
    fn thin(&mut self, messages: &mut Vec<Traced>, most: usize) {
        if messages.len() > most {
            let all = weight_of(messages);
            messages.shuffle(&mut self.rng);
            messages.truncate(most);
            let factor = all / weight_of(messages);
            messages.iter_mut().for_each(|message| message.weight *= factor);
        }
    }

    fn loop_behind(&self, mut producer: usize) -> EndlessLoop {
        let mut passed = IndexSet::new();
        while passed.insert(producer) {
            producer = self.causes[producer];
        }
        let mut members = Vec::from_iter(passed.into_iter().skip_while(|&it| it != producer));
        members.reverse();
        let first = (0..members.len()).min_by_key(|&nth| members[nth]).unwrap_or(0);
        members.rotate_left(first);
        EndlessLoop(members)
    }
}

fn weight_of(messages: &[Traced]) -> f64 {
    messages.iter().map(|message| message.weight).sum()
}

/// As many of the next messages of a `sample` of `producer` as are followed together.
pub(crate) fn draw_generation(
    sample: &mut MessageSample<'_>,
    producer: usize,
) -> Result<Vec<Traced>> {
    let mut messages = Vec::new();
    while messages.len() < GENERATION
        && let Some(sampled) = sample.draw()?
    {
        messages.push(Traced::new(producer, sampled.message));
    }
    Ok(messages)
}

/// Refuses a design in which some messages cause others without end.
pub(crate) fn check_loops(design: &Design, workload: &Workload, topology: &Topology) -> Result<()> {
    if !workload.chains().has_loop() {
        return Ok(());
    }
    let seed = Seed::new(0).named("loops");
    let mut census = Census::new(workload, topology);
    let mut follower = Follower::new(design, workload, seed).lasting_only();
    for producer in 0..design.producers.len() {
        let mut sample = MessageSample::of_size(workload, producer, seed, LOOP_SAMPLE)?;
        let messages = draw_generation(&mut sample, producer)?;
        if let Err(endless) = follower.follow(&mut census, messages, &mut |_, _| {}) {
            return Err(endless.error(design));
        }
    }
    Ok(())
}

impl EndlessLoop {
    fn error(&self, design: &Design) -> Error {
        let mut steps = Vec::new();
        for producer in self.0.iter().map(|&index| &design.producers[index]) {
            steps.extend(producer.after().map(|after| format!("consumer `{}`", after.consumer)));
            steps.push(format!("producer `{}`", producer.name));
        }
        steps.push(steps[0].clone());
        let cause = format!("messages go round this loop without end: {}", steps.join(" → "));
        Error::bad_input(cause)
            .help("a producer inherits the properties of the message in hand: set one that the consumer does not select")
            .help("or have each round send fewer than it got, with `share`, `when` or `at_most`")
    }
}
