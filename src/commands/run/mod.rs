//! `run`: simulates every design of a scenario, and compares them.

pub(super) mod cli;
pub(crate) mod report;

use self::report::Report;
use crate::analysis::fixes::{TryFixes, try_fixes};
use crate::analysis::{self, Lab, Progress};
use crate::checks::{self, words as findings};
use crate::data::TraceCache;
use crate::scenario::{Scenario, ScenarioFile};
use crate::{Error, Result};

/// What to run, and how much to do besides simulating it.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub file: &'a ScenarioFile,
    /// The checked `file`, with the designs that are wanted.
    pub scenario: &'a Scenario,
    /// Whether to look for mistakes that need no simulation.
    pub checks: bool,
    pub try_fixes: TryFixes,
}

/// The parts of a run that can take long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    /// The ever longer tries of `duration = "auto"`, of which nothing is kept but the length.
    ChoosingLength,
    /// The designs, and then the fixes for their diagnoses. If it is cancelled, the report has the
    /// designs that finished.
    Simulating,
}

/// Follows a run from outside, as a terminal does.
pub(crate) trait Observer {
    /// Gives the progress on which `stage` counts its work, and by which it can be cancelled.
    fn begin(&mut self, stage: Stage) -> Result<Progress>;

    fn end(&mut self, stage: Stage);

    /// Takes what the checks found. That comes between the stages, so that a user can stop and mend
    /// a mistake.
    fn warn(&mut self, warnings: Vec<String>);

    /// Is told when the designs have been judged, which is before any fix is tried.
    fn judged(&mut self, _report: &dyn Fn() -> Report) {}
}

/// A first look at `scenario`: one replication, without the further runs by which the judge decides.
pub(crate) fn preview(scenario: &Scenario, progress: &Progress) -> Result<Report> {
    let scenario = Scenario { replications: 1, ..scenario.clone() };
    let plans = analysis::plan_designs(&scenario, &TraceCache::default())?;
    let run = analysis::run_once(&scenario, &plans, &progress.uncounted())?;
    Ok(Report::new(&scenario, &plans, analysis::words::run(run), Vec::new()))
}

/// Does the whole of a run, on rayon's current thread pool.
pub(crate) fn run(request: Request, observer: &mut dyn Observer) -> Result<Report> {
    let file = request.file;
    let in_file = |error: Error| error.context(file.path().display());
    let traces = TraceCache::default();

    let progress = observer.begin(Stage::ChoosingLength)?;
    let scenario = analysis::with_length(request.scenario, &traces, &progress).map_err(in_file)?;
    observer.end(Stage::ChoosingLength);

    let plans = analysis::plan_designs(&scenario, &traces).map_err(in_file)?;
    let mut found = Vec::new();
    if request.checks {
        found = checks::check_planned(&scenario, &plans).map_err(in_file)?;
    }
    let designs: Vec<_> = scenario.designs.iter().map(|design| design.name.as_str()).collect();
    observer.warn(findings::warnings(&found, &designs));

    let progress = observer.begin(Stage::Simulating)?;
    progress.expect(scenario.simulations());
    let mut run =
        analysis::run_until_cancelled(&scenario, &plans, &traces, &progress).map_err(in_file)?;
    let report =
        |result| Report::new(&scenario, &plans, result, findings::notices(&found, &designs));
    observer.judged(&|| report(analysis::words::with_findings(run.result.clone(), &run.findings)));
    let lab = Lab::with_traces(&progress, traces);
    try_fixes(file, &scenario, &mut run, request.try_fixes, &lab);
    observer.end(Stage::Simulating);

    Ok(report(analysis::words::run(run)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::DiagnosisKind;

    #[derive(Debug, PartialEq)]
    enum Event {
        Began(Stage),
        Ended(Stage),
        Warned,
    }

    impl Observer for Vec<Event> {
        fn begin(&mut self, stage: Stage) -> Result<Progress> {
            self.push(Event::Began(stage));
            Ok(Progress::default())
        }

        fn end(&mut self, stage: Stage) {
            self.push(Event::Ended(stage));
        }

        fn warn(&mut self, warnings: Vec<String>) {
            if !warnings.is_empty() {
                self.push(Event::Warned);
            }
        }
    }

    #[test]
    fn the_checks_warn_before_the_simulation_and_are_in_the_report() {
        let file = crate::testing::file(
            "duration = '10s'\nreplications = 1
            [[producer]]\nname = 'p'\nrate = '100/s'\nproperties.n.cycle = [1, 2]
            [[consumer]]\nname = 'c'\nselector = 'n = 1'",
        );
        let scenario = &file.check().unwrap();
        let request = Request { file: &file, scenario, checks: true, try_fixes: TryFixes::Never };
        let mut events: Vec<Event> = Vec::new();
        let report = run(request, &mut events).unwrap();
        let expected = [
            Event::Began(Stage::ChoosingLength),
            Event::Ended(Stage::ChoosingLength),
            Event::Warned,
            Event::Began(Stage::Simulating),
            Event::Ended(Stage::Simulating),
        ];
        assert_eq!(events, expected);
        assert!(!report.findings.is_empty());
        let diagnoses = &report.result.designs[0].diagnoses;
        assert!(diagnoses.iter().any(|diagnosis| diagnosis.kind == DiagnosisKind::Zombies));
    }
}
