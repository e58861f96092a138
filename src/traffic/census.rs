//! Who gets which messages, found by drawing and routing them, without simulating a broker.
//!
//! A [`MessageSample`] draws the messages of one producer, and a [`Census`] says where each goes.

use smallvec::SmallVec;

use super::topology::{GroupKey, Topology, Turns};
use super::workload::{Message, Stream, Workload};
use crate::Result;
use crate::engine::{Seed, SimTime, Span};
use crate::scenario::Kind;
use crate::selector::{SelectorIndex, Value};

/// Routes messages, and tries the selectors of each destination's readers on them.
pub(crate) struct Census<'a> {
    topology: &'a Topology,
    /// For each destination, its readers' selectors.
    selectors: Vec<SelectorIndex>,
    /// Buffers that every call of [`Self::routes`] reuses.
    routes: Vec<Route>,
    destinations: Vec<u32>,
    readers: Vec<u32>,
    turns: Turns,
}

/// Consumer groups, in ascending order.
pub(crate) type Receivers = SmallVec<[GroupKey; 2]>;

/// A destination that a message enters.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    /// An index into the topology's destinations.
    pub destination: usize,
    pub kind: Kind,
    /// The groups that read the destination and want the message. There may be none.
    pub receivers: Receivers,
}

impl<'a> Census<'a> {
    pub fn new(workload: &Workload, topology: &'a Topology) -> Self {
        let mut selectors = Vec::new();
        for destination in &topology.destinations {
            let of_readers = destination.readers.iter().map(|reader| reader.selector.as_ref());
            selectors.push(SelectorIndex::new(of_readers, workload.schema()));
        }
        Self {
            topology,
            selectors,
            routes: Vec::new(),
            destinations: Vec::new(),
            readers: Vec::new(),
            turns: Turns::new(topology),
        }
    }

    /// The destinations that a message with the values `row` enters, and who wants it there.
    pub fn routes(&mut self, row: &[Value]) -> &[Route] {
        self.routes.clear();
        self.topology.route(row, &mut self.destinations);
        if self.topology.takes_turns() {
            self.turns.choose(&mut self.destinations, |index| {
                self.selectors[index as usize].matching(row, &mut self.readers);
                !self.readers.is_empty()
            });
        }
        for &index in &self.destinations {
            let index = index as usize;
            let destination = &self.topology.destinations[index];
            self.selectors[index].matching(row, &mut self.readers);
            let mut receivers = Receivers::new();
            for &reader in &self.readers {
                receivers.push(destination.readers[reader as usize].key());
            }
            self.routes.push(Route { destination: index, kind: destination.kind, receivers });
        }
        &self.routes
    }

    /// The indices, among the readers of `destination`, of those that want the message.
    pub fn readers_wanting(&self, destination: usize, row: &[Value]) -> Vec<u32> {
        let mut readers = Vec::new();
        self.selectors[destination].matching(row, &mut readers);
        readers
    }
}

impl Route {
    /// For each copy of the message that is wanted, the groups of which any one may take it. A topic
    /// makes a copy for each group, while on a queue all compete for one.
    pub fn copies(&self) -> std::slice::Chunks<'_, GroupKey> {
        match self.kind {
            Kind::Topic => self.receivers.chunks(1),
            Kind::Queue => self.receivers.chunks(usize::MAX),
        }
    }
}

/// Messages of one producer, drawn one at a time.
pub(crate) struct MessageSample<'a> {
    stream: Stream<'a>,
    method: Method,
}

enum Method {
    Run { loop_turns_left: u64 },
    Spread { duration: Span, size: u32, drawn: u32 },
}

/// The latest message of a [`MessageSample`].
pub(crate) struct SampledMessage<'a> {
    pub message: &'a Message,
    pub time: SimTime,
    /// Whether it is a turn of a closed loop. Only a run can tell when that is sent, or if it is.
    pub is_loop_turn: bool,
}

impl<'a> MessageSample<'a> {
    /// The messages that `producer` sends in the replication that has this `seed`.
    ///
    /// A closed loop has no pace of its own. It gives its backlog, and then at most `loop_turns`
    /// messages, all at the time that it starts.
    pub fn of_run(
        workload: &'a Workload,
        producer: usize,
        seed: Seed,
        loop_turns: u64,
    ) -> Result<Self> {
        let stream = workload.stream(producer, seed)?;
        Ok(Self { stream, method: Method::Run { loop_turns_left: loop_turns } })
    }

    /// `size` messages at even intervals over the run, however many `producer` really sends. A trace
    /// gives its first rows, and may run out. One with `after` gives none by itself.
    pub fn of_size(workload: &'a Workload, producer: usize, seed: Seed, size: u32) -> Result<Self> {
        let stream = workload.stream(producer, seed)?;
        let method = Method::Spread { duration: workload.duration(), size, drawn: 0 };
        Ok(Self { stream, method })
    }

    /// Draws the next message, if there is one.
    pub fn draw(&mut self) -> Result<Option<SampledMessage<'_>>> {
        let mut is_loop_turn = false;
        let time = match &mut self.method {
            Method::Run { loop_turns_left } => match self.stream.advance()? {
                None if *loop_turns_left > 0 => {
                    *loop_turns_left -= 1;
                    is_loop_turn = true;
                    self.stream.advance_loop_at_start()?
                }
                time => time,
            },
            Method::Spread { size, drawn, .. } if drawn == size => None,
            Method::Spread { duration, size, drawn } => {
                let elapsed = duration.scaled(f64::from(*drawn) / f64::from(*size));
                *drawn += 1;
                self.stream.sample(SimTime::START + elapsed)?
            }
        };
        let Some(time) = time else { return Ok(None) };
        Ok(Some(SampledMessage { message: self.stream.message(), time, is_loop_turn }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::TraceCache;
    use crate::testing::file;

    /// `a` wants every message, and `b` those with `n = 2`.
    fn traffic(producer: &str, design: &str) -> (Workload, Topology) {
        let text = format!(
            "duration = '1s'\n[[producer]]\nname = 'p'\nproperties.n = {{ cycle = [1, 2] }}\n\
             {producer}\n[[consumer]]\nname = 'a'\n[[consumer]]\nname = 'b'\nselector = 'n = 2'\n\
             [[design]]\nname = 'd'\n{design}"
        );
        let scenario = file(&text).check().unwrap();
        let design = &scenario.designs[0];
        let workload = Workload::new(design, scenario.duration, &TraceCache::default()).unwrap();
        let topology = Topology::new(design, &workload, &scenario.limits).unwrap();
        (workload, topology)
    }

    #[test]
    fn groups_compete_on_a_queue_and_each_gets_a_copy_from_a_topic() {
        let cases: [(&str, i64, &[&[usize]]); 5] = [
            ("", 1, &[&[0]]),
            ("", 2, &[&[0, 1]]),
            ("kind = 'topic'", 2, &[&[0], &[1]]),
            ("layout = 'per-consumer'", 2, &[&[0]]),
            ("layout = 'per-consumer'\nfan_out = true", 2, &[&[0], &[1]]),
        ];
        for (design, n, expected) in cases {
            let (workload, topology) = traffic("rate = '10/s'", design);
            let mut census = Census::new(&workload, &topology);
            let mut copies = Vec::new();
            for copy in census.routes(&[Value::Long(n)]).iter().flat_map(Route::copies) {
                copies.push(Vec::from_iter(copy.iter().map(|key| key.consumer)));
            }
            assert_eq!(copies, expected, "{design}, n = {n}");
        }
    }

    #[test]
    fn a_run_gives_its_timed_messages_and_then_the_turns_of_a_closed_loop() {
        let cases = [
            ("rate = '10/s'\narrivals = 'constant'", [10, 0]),
            ("outstanding = 1", [0, 5]),
            ("outstanding = 1\nbacklog = 3", [3, 5]),
            ("outstanding = 1\nmessages = 2", [0, 2]),
        ];
        for (producer, expected) in cases {
            let (workload, _) = traffic(producer, "");
            let mut sample = MessageSample::of_run(&workload, 0, Seed::new(0), 5).unwrap();
            let mut timed_and_turns = [0, 0];
            while let Some(sampled) = sample.draw().unwrap() {
                timed_and_turns[usize::from(sampled.is_loop_turn)] += 1;
            }
            assert_eq!(timed_and_turns, expected, "{producer}");
        }
    }

    #[test]
    fn a_sample_of_a_given_size_is_spread_over_the_run() {
        let (workload, _) = traffic("rate = '1/s'", "");
        let mut sample = MessageSample::of_size(&workload, 0, Seed::new(0), 4).unwrap();
        let mut times_ms = Vec::new();
        while let Some(sampled) = sample.draw().unwrap() {
            times_ms.push(sampled.time.since_start().as_millis_f64());
        }
        assert_eq!(times_ms, [0.0, 250.0, 500.0, 750.0]);
    }
}
