//! What `check` finds, as data.

use indexmap::IndexMap;
use serde::Serialize;

use crate::vendor::Vendor;

/// Headers and properties by name. One that is absent is NULL.
pub(crate) type Example = IndexMap<String, serde_json::Value>;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Finding {
    #[serde(flatten)]
    pub issue: Issue,
    /// `Some` where the finding is about messages that wait in a queue.
    #[serde(flatten)]
    pub forecast: Option<Forecast>,
    pub design: String,
    /// `None` where the finding concerns no destination, or several.
    pub destination: Option<String>,
    /// The index of the destination, for the checks that go through them one by one.
    #[serde(skip)]
    pub(super) destination_index: Option<usize>,
    pub consumers: Vec<String>,
    pub example: Option<Example>,
    /// The share of all the messages that the producers send. `None` where there are no producers.
    pub share: Option<f64>,
    pub basis: Basis,
    /// The design loses messages by it, or one of its consumers gets none.
    #[serde(skip)]
    pub(super) is_fault: bool,
    /// Whether a further consumer would get a queue of its own, with a copy of every message.
    #[serde(skip)]
    pub(super) is_of_virtual_topic: bool,
    /// Tells whose settings a remedy should name. `None` where there is no scenario.
    #[serde(skip)]
    pub(super) vendor: Option<Vendor>,
}

/// How far a finding can be trusted. An example is a true one either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    Proved,
    Sampled,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Issue {
    /// Messages on a queue that none of its consumers wants.
    Zombie {
        /// Selects the zombies and nothing else. `None` if no such selector could be confirmed.
        remedy_selector: Option<String>,
        /// False where the selectors use what only one dialect has, or the two read differently.
        remedy_in_both_dialects: bool,
        /// The properties that some of the zombies lack.
        missing: Vec<String>,
    },
    /// Messages on a queue whose consumers are all away or hung for a time, or for good.
    Unattended { from_ms: f64, until_ms: Option<f64> },
    /// Messages that only consumers behind an exclusive one want.
    ShutOut { exclusive: String },
    /// Messages that no destination accepts.
    Unrouted,
    /// Messages on a queue that two consumers want, or two groups of one consumer.
    Overlap {
        /// The consumer that has no selector.
        catch_all: Option<String>,
        /// The consumer that has the higher priority.
        preferred: Option<String>,
        /// What the catch-all would be left with if it took nobody's work.
        rest_selector: Option<String>,
        /// The search stopped here, and the destination may have more.
        truncated: bool,
    },
    /// Selectors that get no message.
    Dead { cause: DeadCause, groups: Vec<String>, selector: Option<String> },
    /// A producer with `after` that no message made send.
    Silent { producer: String },
    /// A property that a selector reads and no producer sets.
    UnsetProperty { property: String, suggestion: Option<String> },
    /// A property that a selector compares with a value of another type.
    TypeMismatch {
        property: String,
        holds: TypeFamily,
        compared_with: TypeFamily,
        selector: String,
    },
    /// A selector that the two dialects read differently.
    Dialect { selector: String, difference: Difference },
    /// A consumer that is away for a time, while its virtual topic copies only for those connected.
    Absent { from_ms: f64 },
    /// A container on a topic that subscribes anew for each receive.
    Uncached,
    /// A container on a topic, each of whose invokers gets every message.
    Duplicates { invokers: u32 },
    /// A selector reads a header that a redelivery changes, and only first deliveries are checked.
    Redelivery { header: &'static str },
    /// A sample had no such message, which proves nothing.
    Unproved {
        #[serde(rename = "question")]
        check: Check,
    },
}

/// A check that a sample can leave undecided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Check {
    Zombie,
    Overlap,
    Unrouted,
    Dead,
}

/// What the messages that wait in a queue lead to. Times can lie past the end of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Forecast {
    pub stall: Option<Stall>,
    /// When the queue takes no more.
    pub full_after_ms: Option<f64>,
    pub full: Option<Full>,
    #[serde(rename = "doubt")]
    pub caveat: Option<Caveat>,
}

impl Forecast {
    /// When the queue first stalls or is full.
    pub fn first_ms(&self) -> Option<f64> {
        match self.stall {
            Some(stall) => Some(stall.after_ms),
            None => self.full_after_ms,
        }
    }
}

/// The limit at which a queue takes no more.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Full {
    /// The `[broker]` key.
    pub limit: &'static str,
    /// Whether sends are rejected. Otherwise producers block.
    pub rejects: bool,
}

/// Why a run may differ from a forecast by more than chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Caveat {
    /// A trace counts at its mean rate.
    Trace,
    /// A producer with `after` counts at its mean rate, as if the stages before it kept up.
    LaterStage,
    /// A closed loop has no rate, and is left out.
    ClosedLoop,
}

/// When no consumer can get past the messages that wait.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Stall {
    pub after_ms: f64,
    /// `None` where the messages fill the memory, and not the page.
    pub page_size: Option<u32>,
    /// A sweep removes expired zombies, and the queue moves until it fills again.
    pub relieved_by_sweeps: bool,
}

/// Why a selector gets no message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DeadCause {
    /// No message at all can match.
    Contradiction,
    NeverSent,
    /// The matching messages go to destinations that its consumer does not read.
    RoutedElsewhere,
}

/// The types that can be compared with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TypeFamily {
    Boolean,
    Number,
    String,
}

/// How the dialects disagree about a selector.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Difference {
    /// The example is selected in the dialect named, and not in the other.
    SelectedOnlyBy(String),
    RefusedBy {
        dialect: String,
        reason: String,
    },
}

impl Finding {
    /// Leaves only these properties in the example.
    pub(super) fn narrow_example_to(&mut self, properties: &[&str]) {
        if let Some(example) = &mut self.example {
            example.retain(|name, _| properties.contains(&name.as_str()));
        }
    }

    pub fn is_zombie(&self) -> bool {
        matches!(self.issue, Issue::Zombie { .. })
    }

    /// Whether it keeps its design from working.
    pub fn fails(&self) -> bool {
        self.is_fault || self.strands_messages()
    }

    /// Whether messages are left in a queue that no consumer will ever take.
    pub fn strands_messages(&self) -> bool {
        self.is_zombie() || matches!(self.issue, Issue::Unattended { until_ms: None, .. })
    }
}

impl Issue {
    /// The position of this kind of issue in order of seriousness.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Zombie { .. } => 0,
            Self::Unattended { .. } => 1,
            Self::ShutOut { .. } => 2,
            Self::Unrouted => 3,
            Self::Uncached | Self::Absent { .. } => 4,
            Self::Duplicates { .. } => 5,
            Self::UnsetProperty { .. } => 6,
            Self::TypeMismatch { .. } => 7,
            Self::Dialect { .. } | Self::Silent { .. } => 8,
            Self::Dead { .. } => 9,
            Self::Overlap { .. } => 10,
            Self::Redelivery { .. } => 11,
            Self::Unproved { .. } => 12,
        }
    }
}
