//! The top level of a scenario, which holds all other tables.

use super::broker::{BROKER, COST};
use super::consumer::CONSUMER;
use super::design::{DESIGN, Design};
use super::limits::{LIMITS, Limits};
use super::objective::{OBJECTIVE, Objective};
use super::producer::{PRODUCER, REPLY};
use super::resource::RESOURCE;
use super::stress::{STRESS, TroubleSizes};
use crate::Result;
use crate::engine::Span;
use crate::scenario::declare::keys;
use crate::scenario::field::{Field, Fields};
use crate::scenario::shape::Shape::{
    Any, Either, List, Map, Named, Number, Table, Text, Whole, Word,
};
use crate::scenario::shape::{DURATION, Section};
use crate::scenario::tree::Node;

const FORMAT: u32 = 1;

/// The tables in which a misplaced key may belong.
pub(in crate::scenario) static HOMES: [&Section; 10] = [
    &SCENARIO, &BROKER, &COST, &PRODUCER, &REPLY, &CONSUMER, &RESOURCE, &DESIGN, &OBJECTIVE,
    &LIMITS,
];

pub(in crate::scenario) static SCENARIO: Section = Section::new(
    "the file's top level",
    &[keys! {
        /// The version of the scenario format: 1.
        format: Whole;
        /// The title of reports. Default: the name of the file.
        name: Text;
        /// All simulated time: the run stops here, drained or not. "auto" runs until the figures are known.
        duration: Either(&Word(&["auto"]), &DURATION);
        /// Time left out of rates, latencies, mean depth and CPU. Default: 0s.
        warmup: DURATION;
        /// The same seed gives the same result. Default: 1.
        seed: Whole;
        /// Independent runs. Default: 5, 10 with "auto", or 1 where nothing is random.
        replications: Whole;
        /// Multiplies all traffic, apart from closed loops. Default: 1.
        traffic: Number;
        /// The broker. Its profile supplies every key that is left out.
        broker: Table(&BROKER);
        /// A source of messages.
        producer: Named(&PRODUCER);
        /// A group of identical consumer instances.
        consumer: Named(&CONSUMER);
        /// Something with slots that consumers share, such as a database.
        resource: Named(&RESOURCE);
        /// One way to carry the workload. Default: one queue, named `single`.
        design: Named(&DESIGN);
        /// A bound that a design has to meet.
        objective: List(&Table(&OBJECTIVE));
        /// Key paths, each with a list of values or `{ from, to, steps, scale }`.
        sweep: Map(&Any);
        /// The sizes of the failures that `stress` and `advise` try.
        stress: Table(&STRESS);
        /// Ceilings that stop a mistaken scenario quickly.
        limits: Table(&LIMITS);
    }],
)
.requiring(&["duration"]);

/// One workload, and the designs that carry it.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub(crate) name: String,
    pub(crate) duration: Span,
    pub(crate) warmup: Span,
    /// Whether `duration` and `warmup` are only a first try, which `analysis` is to lengthen.
    pub(crate) length_is_auto: bool,
    pub(crate) seed: u64,
    pub(crate) replications: u32,
    /// The producers are already scaled by it.
    pub(crate) traffic: f64,
    /// Whether another seed could give another result.
    pub(crate) is_random: bool,
    pub(crate) designs: Vec<Design>,
    pub(crate) objectives: Vec<Objective>,
    pub(crate) stress: TroubleSizes,
    pub(crate) limits: Limits,
    /// A sentence for each setting that has no effect, or was very likely meant otherwise.
    pub(crate) warnings: Vec<String>,
}

impl Scenario {
    /// A copy with only the design at `index`.
    pub(crate) fn with_only_design(&self, index: usize) -> Self {
        Self {
            name: self.name.clone(),
            designs: vec![self.designs[index].clone()],
            objectives: self.objectives.clone(),
            warnings: self.warnings.clone(),
            ..*self
        }
    }

    /// Whether a message that no destination accepts is no loss. Under fan-out, as on a topic, one
    /// that nobody wants is meant to go nowhere.
    pub(crate) fn allows_unrouted(&self, design: &Design) -> bool {
        design.fan_out || self.objectives.iter().any(|objective| objective.allows("unrouted"))
    }

    /// How many times a run simulates: once for each replication of each design.
    pub(crate) fn simulations(&self) -> u64 {
        self.designs.len() as u64 * u64::from(self.replications)
    }
}

/// A value whose unknown keys are looked up in [`HOMES`].
pub(in crate::scenario) fn field<'a>(key: &'a str, node: &'a Node) -> Field<'a> {
    Field { key, node, homes: &HOMES }
}

/// The top of a scenario or profile. `format` is checked first, as a newer one explains unknown keys.
pub(in crate::scenario) fn document<'a>(
    root: &'a Node,
    section: &'static Section,
) -> Result<Fields<'a>> {
    if let Some(node) = root.get("format") {
        let format = field("format", node);
        if format.positive_count()? != FORMAT {
            return Err(format.must_be(FORMAT).help("this file needs a newer brokersim"));
        }
    }
    field(section.title, root).fields(section)
}

pub(in crate::scenario) fn limits(root: &Node) -> Result<Limits> {
    match root.get("limits") {
        Some(node) => Limits::read(field("limits", node).fields(&LIMITS)?),
        None => Ok(Limits::default()),
    }
}
