//! Finds the problems of a design in where its messages' time went, and in what was lost.
//!
//! Each problem has a file here with one implementation of [`Problem`]. The list in
//! [`crate::metrics::diagnoses`] declares those files, and [`shared`] has what they have in common.

mod shared;
pub(crate) mod words;

pub(crate) use self::shared::{CandidateFix, FixTrial, FixTrials, Refutation};
use self::shared::{DesignRun, NotableWait, Remedy, demand};
use crate::assessment::objectives::Assessment;
use crate::engine::SimTime;
use crate::metrics::diagnoses::with_diagnoses;
use crate::metrics::{DesignResult, DiagnosisKind, Spent};
use crate::model::sim::{Evidence, Plan};
use crate::order::Order;
use crate::scenario::{Metric, Objective};

/// A thousand tenants with the same problem would bury the other problems.
const MAX_OF_A_KIND: usize = 8;

/// One kind of problem. A value holds the facts of one occurrence.
trait Problem<'a> {
    /// The heading of its diagnoses.
    fn title() -> &'static str
    where
        Self: Sized;

    /// Every occurrence in one design.
    fn detect(run: &'a DesignRun<'a>) -> Vec<Self>
    where
        Self: Sized;

    /// The wait that it explains, if it is about one.
    fn wait(&self) -> Option<&NotableWait> {
        None
    }

    /// When it began. By default that is when its wait did, or else the start of the run.
    fn since(&self) -> SimTime {
        self.wait().map_or(SimTime::START, NotableWait::since)
    }

    fn describe(&self, run: &DesignRun<'_>) -> Description;

    /// What might cure it, the likeliest first. Trials decide, so a wrong guess costs only time.
    /// A change is one that an operator or a developer can make: never to the traffic, the service
    /// time or an outage.
    fn remedies(&self, run: &DesignRun<'_>) -> Vec<Remedy>;

    /// The figure that a fix has to lower, by default the one that shows its wait best. Without
    /// one, no change is tried.
    fn metric(&self, run: &DesignRun<'_>) -> Option<Metric> {
        Some(self.wait()?.metric(run))
    }

    /// Whether it is reported only where no problem of another kind is.
    fn is_last_resort(&self) -> bool {
        false
    }
}

/// What happened, in words and figures.
#[derive(Clone, Default)]
struct Description {
    summary: String,
    destination: Option<String>,
    consumer: Option<String>,
    /// The numbers in the summary, under their names in the JSON.
    figures: Vec<(&'static str, f64)>,
}

/// One occurrence of a problem, with all that is needed to report it and to try its remedies.
#[derive(Clone)]
pub(crate) struct Diagnosed {
    kind: DiagnosisKind,
    since: SimTime,
    description: Description,
    remedies: Vec<Remedy>,
    is_last_resort: bool,
    wait: Option<NotableWait>,
    /// On the first of a kind of which some are left out: how many there are in all.
    total_alike: Option<usize>,
    /// The figure that a fix has to lower.
    pub metric: Option<Metric>,
    /// Empty until [`crate::analysis::fixes`] has tried the candidates.
    pub trials: FixTrials,
}

impl Diagnosed {
    pub fn kind(&self) -> DiagnosisKind {
        self.kind
    }

    /// The changes to try, in order.
    pub fn candidates(&self) -> Vec<CandidateFix> {
        shared::candidates(&self.remedies)
    }

    /// The consumer whose wait it explains.
    pub fn waiting_consumer(&self) -> Option<&str> {
        Some(&self.wait.as_ref()?.name)
    }

    pub fn explains_a_missed_objective(&self) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.missed.is_some())
    }
}

macro_rules! problems {
    ($($file:ident::$kind:ident = $number:literal,)*) => {
        $(mod $file;)*

        pub(crate) fn title(kind: DiagnosisKind) -> &'static str {
            match kind {
                $(DiagnosisKind::$kind => $file::$kind::title(),)*
            }
        }

        fn detect_all(run: &DesignRun<'_>) -> Vec<Diagnosed> {
            let mut found = Vec::new();
            $(
                let occurrences = $file::$kind::detect(run);
                let mut problems = Vec::<&dyn Problem<'_>>::new();
                for occurrence in &occurrences {
                    problems.push(occurrence);
                }
                found.extend(earliest_few(DiagnosisKind::$kind, problems, run));
            )*
            found
        }
    };
}
with_diagnoses!(problems);

/// Finds the problems of a design. A healthy design has none, nor has one without evidence or waits.
///
/// It also adds to `result` what only all the replications together can say: the incidents, the
/// drain of a burst in a trace, and the waits of a consumer that some replication sent nothing.
pub(crate) fn diagnose(
    plan: &Plan<'_>,
    result: &mut DesignResult,
    evidence: &[Evidence],
    (objectives, assessments): (&[Objective], &[Assessment]),
) -> Vec<Diagnosed> {
    if evidence.is_empty() || !plan.is_detailed {
        return Vec::new();
    }
    let run = DesignRun::new(plan, result, evidence, objectives, assessments);
    let mut found = detect_all(&run);
    let has_several_kinds = found.iter().any(|other| other.kind != found[0].kind);
    if has_several_kinds {
        found.retain(|diagnosed| !diagnosed.is_last_resort);
    }

    let drains = demand::drains_of_traces(&run);
    result.incidents = run.incidents;
    result.drains.extend(drains);
    for (index, consumer) in result.consumers.values_mut().enumerate() {
        if consumer.waits.is_none() {
            let spent = evidence.iter().map(|replication| &replication.accounts[index].spent);
            consumer.waits = spent.sum::<Spent>().shares();
        }
    }
    found
}

/// Whether it gives more instances to a consumer whose resource has no slot for them.
fn adds_idle_instances(remedy: &Remedy, run: &DesignRun<'_>) -> bool {
    let mut limited = (0..run.design.consumers.len()).filter(|&it| run.is_limited_by_resource(it));
    limited.any(|consumer| remedy.concerns(&shared::SettingKey::instances(run.consumer(consumer))))
}

/// The first [`MAX_OF_A_KIND`] occurrences of one problem.
fn earliest_few(
    kind: DiagnosisKind,
    mut problems: Vec<&dyn Problem<'_>>,
    run: &DesignRun<'_>,
) -> Vec<Diagnosed> {
    problems.order_by_key(|problem| problem.since());
    let mut found = Vec::new();
    for problem in problems.iter().take(MAX_OF_A_KIND) {
        let mut remedies = problem.remedies(run);
        if kind != DiagnosisKind::ResourceLimit {
            remedies.retain(|remedy| !adds_idle_instances(remedy, run));
        }
        found.push(Diagnosed {
            kind,
            since: problem.since(),
            description: problem.describe(run),
            remedies,
            is_last_resort: problem.is_last_resort(),
            wait: problem.wait().cloned(),
            total_alike: None,
            metric: problem.metric(run),
            trials: FixTrials::default(),
        });
    }
    if problems.len() > MAX_OF_A_KIND {
        found[0].total_alike = Some(problems.len());
    }
    found
}
