//! The rows of the table: what each measures, and its bars.

use crate::job::{Job, MMC, Sample};
use crate::selectors::Case;

/// "Unchanged" leaves room for the few pages by which one run differs from the next.
const UNCHANGED: f64 = 1.05;

pub struct Row {
    /// What selects it on the command line. Rows on one subject share it.
    pub name: &'static str,
    pub measure: String,
    pub figure: Figure,
    pub must_reach: Option<f64>,
    pub goal: Option<f64>,
}

/// Of two jobs, the first is measured against the second.
#[derive(Clone, Copy)]
pub enum Figure {
    SpeedRatio(Job, Job),
    TimeRatio(Job, Job),
    MemoryRatio(Job, Job),
    BytesPerWaitingMessage(Job, Job),
    Megabytes(Job),
    MillionRowsPerSecond(Job),
    Nanoseconds(Job),
}

impl Figure {
    pub fn jobs(self) -> Vec<Job> {
        match self {
            Self::SpeedRatio(job, base)
            | Self::TimeRatio(job, base)
            | Self::MemoryRatio(job, base)
            | Self::BytesPerWaitingMessage(job, base) => vec![base, job],
            Self::Megabytes(job) | Self::MillionRowsPerSecond(job) | Self::Nanoseconds(job) => {
                vec![job]
            }
        }
    }

    /// `None` if it needs a peak of memory that was not taken.
    pub fn value(self, of: impl Fn(Job) -> Sample) -> Option<f64> {
        Some(match self {
            Self::SpeedRatio(job, base) => of(job).per_second() / of(base).per_second(),
            Self::TimeRatio(job, base) => of(base).per_second() / of(job).per_second(),
            Self::MemoryRatio(job, base) => of(job).peak_bytes? / of(base).peak_bytes?,
            Self::BytesPerWaitingMessage(job, base) => {
                let (job, base) = (of(job), of(base));
                (job.peak_bytes? - base.peak_bytes?) / (job.peak_depth - base.peak_depth)
            }
            Self::Megabytes(job) => of(job).peak_bytes? / 1e6,
            Self::MillionRowsPerSecond(job) => of(job).per_second() / 1e6,
            Self::Nanoseconds(job) => 1e9 / of(job).per_second(),
        })
    }

    pub fn more_is_better(self) -> bool {
        matches!(self, Self::SpeedRatio(..) | Self::MillionRowsPerSecond(_))
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::SpeedRatio(..) | Self::TimeRatio(..) | Self::MemoryRatio(..) => "x",
            Self::BytesPerWaitingMessage(..) => " B",
            Self::Megabytes(_) => " MB",
            Self::MillionRowsPerSecond(_) => " M rows/s",
            Self::Nanoseconds(_) => " ns",
        }
    }
}

impl Row {
    fn new(name: &'static str, measure: &str, figure: Figure) -> Self {
        Self { name, measure: measure.into(), figure, must_reach: None, goal: None }
    }

    fn bar(self, must_reach: f64) -> Self {
        Self { must_reach: Some(must_reach), ..self }
    }

    fn bars(self, must_reach: f64, goal: f64) -> Self {
        Self { goal: Some(goal), ..self.bar(must_reach) }
    }
}

pub fn all() -> Vec<Row> {
    use Figure::*;
    use Job::{BareLoop, MmcOnActiveMq, SimPy, Sweep, TenthOfMmc, Trace, Workload};

    let (deep, shallow) = (Workload("deep"), Workload("shallow"));
    let (long_trace, short_trace) = (Trace { million_rows: 10 }, Trace { million_rows: 1 });
    let mut rows = vec![
        Row::new("mmc", "speed of `mmc.toml`, against the bare loop", SpeedRatio(MMC, BareLoop))
            .bars(0.3, 0.5),
        Row::new(
            "activemq",
            "the same with `profile = \"activemq\"`",
            SpeedRatio(MmcOnActiveMq, BareLoop),
        )
        .bars(0.1, 0.25),
        Row::new("simpy", "speed of `mmc.toml`, against SimPy", SpeedRatio(MMC, SimPy)),
        time_per_message("deep", deep, shallow).bars(2.0, 1.2),
        time_per_message("selectors", Workload("selectors-1000"), Workload("selectors-10"))
            .bars(3.0, 1.5),
        time_per_message("queues", Workload("queues-10000"), Workload("queues-10")).bars(4.0, 2.0),
        Row::new("queues", "memory of `queues-10000.toml`", Megabytes(Workload("queues-10000")))
            .bar(500.0),
        Row::new("memory", "memory per waiting message", BytesPerWaitingMessage(deep, shallow))
            .bars(128.0, 48.0),
        Row::new(
            "memory",
            "memory of a stable run ten times as long",
            MemoryRatio(MMC, TenthOfMmc),
        )
        .bar(UNCHANGED),
        Row::new(
            "trace",
            "memory of a trace replay ten times as long",
            MemoryRatio(long_trace, short_trace),
        )
        .bar(UNCHANGED),
        Row::new("trace", "a 10-million-row trace", MillionRowsPerSecond(long_trace))
            .bars(1.0, 3.0),
    ];
    rows.extend(Case::ALL.map(evaluation));
    let two_cores = SpeedRatio(Sweep { cores: 2 }, Sweep { cores: 1 });
    rows.push(Row::new("sweep", "a sweep on 2 cores against 1", two_cores).bars(1.8, 1.95));
    rows
}

pub fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = all().iter().map(|row| row.name).collect();
    names.dedup();
    names
}

fn time_per_message(name: &'static str, job: Job, base: Job) -> Row {
    Row::new(name, &format!("time per message, {job} against {base}"), Figure::TimeRatio(job, base))
}

fn evaluation(case: Case) -> Row {
    let activemq_ns = match case {
        Case::Equality => 23.0,
        Case::ThreeTerms => 54.0,
        Case::Prefix => 86.0,
        Case::Infix => 330.0,
    };
    let measure = format!("one evaluation, {} (ActiveMQ: {activemq_ns} ns)", case.name());
    Row::new("evaluation", &measure, Figure::Nanoseconds(Job::Selector(case)))
        .bars(activemq_ns / 2.0, activemq_ns / 4.0)
}
