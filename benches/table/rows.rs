//! The rows of the table: what each measures.

use crate::job::{Job, MMC, Sample};
use crate::scenarios::Form;
use crate::selectors::Case;

pub struct Row {
    /// What selects it on the command line. Rows on one subject share it.
    pub name: &'static str,
    pub measure: String,
    pub figure: Figure,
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
    Seconds(Job),
}

impl Figure {
    pub fn jobs(self) -> Vec<Job> {
        match self {
            Self::SpeedRatio(job, base)
            | Self::TimeRatio(job, base)
            | Self::MemoryRatio(job, base)
            | Self::BytesPerWaitingMessage(job, base) => vec![base, job],
            Self::Megabytes(job)
            | Self::MillionRowsPerSecond(job)
            | Self::Nanoseconds(job)
            | Self::Seconds(job) => {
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
            Self::Seconds(job) => of(job).seconds,
        })
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::SpeedRatio(..) | Self::TimeRatio(..) | Self::MemoryRatio(..) => "x",
            Self::BytesPerWaitingMessage(..) => " B",
            Self::Megabytes(_) => " MB",
            Self::MillionRowsPerSecond(_) => " M rows/s",
            Self::Nanoseconds(_) => " ns",
            Self::Seconds(_) => " s",
        }
    }
}

impl Row {
    fn new(name: &'static str, measure: &str, figure: Figure) -> Self {
        Self { name, measure: measure.into(), figure }
    }
}

pub fn all() -> Vec<Row> {
    use Figure::*;
    use Job::{BareLoop, MmcInSpring, MmcOn, SimPy, Sweep, TenthOfMmc, Trace, Workload};

    let (deep, shallow, activemq) = (Workload("deep"), Workload("shallow"), MmcOn("activemq"));
    let (long_trace, short_trace) = (Trace { million_rows: 10 }, Trace { million_rows: 1 });
    let mut rows = vec![
        Row::new("mmc", "speed of `mmc.toml`, against the bare loop", SpeedRatio(MMC, BareLoop)),
        Row::new(
            "activemq",
            "the same with `profile = \"activemq\"`",
            SpeedRatio(activemq, BareLoop),
        ),
        Row::new(
            "artemis",
            "speed of `artemis`, against `activemq`",
            SpeedRatio(MmcOn("artemis"), activemq),
        ),
        Row::new(
            "spring",
            "speed of a transacted Spring container, against `activemq`",
            SpeedRatio(MmcInSpring, activemq),
        ),
        Row::new("simpy", "speed of `mmc.toml`, against SimPy", SpeedRatio(MMC, SimPy)),
        time_per_message("deep", deep, shallow),
        time_per_message("selectors", Workload("selectors-1000"), Workload("selectors-10")),
        time_per_message("queues", Workload("queues-10000"), Workload("queues-10")),
        Row::new("queues", "memory of `queues-10000.toml`", Megabytes(Workload("queues-10000"))),
        Row::new("many", "memory of a sweep of 1,000 small points", Megabytes(Job::ManyPoints)),
        Row::new("many", "memory of 3,000 named consumers", Megabytes(Job::NamedConsumers)),
        Row::new("memory", "memory per waiting message", BytesPerWaitingMessage(deep, shallow)),
        Row::new(
            "memory",
            "memory of a stable run ten times as long",
            MemoryRatio(MMC, TenthOfMmc),
        ),
        Row::new(
            "trace",
            "memory of a trace replay ten times as long",
            MemoryRatio(long_trace, short_trace),
        ),
        Row::new("trace", "a 10-million-row trace", MillionRowsPerSecond(long_trace)),
    ];
    rows.extend(Form::ALL.map(|form| {
        time_per_message("ranges", Job::Selectors(form, 3000), Job::Selectors(form, 30))
    }));
    rows.extend(Case::ALL.map(evaluation));
    let two_cores = SpeedRatio(Sweep { cores: 2 }, Sweep { cores: 1 });
    rows.push(Row::new("sweep", "a sweep on 2 cores against 1", two_cores));
    for command in ["capacity", "stress", "advise"] {
        let on = |cores| Job::Search { command, cores };
        let time = format!("`{command} orders.toml`, on one core");
        rows.push(Row::new(command, &time, Seconds(on(1))));
        rows.push(Row::new(command, "its speed on 2 cores against 1", SpeedRatio(on(2), on(1))));
    }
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
}
