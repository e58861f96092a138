//! `run` on the page: a first look, then the judge's answer, then the fixes.

use std::sync::Arc;

use maud::{Markup, html};

use super::job::Job;
use super::subject::Subject;
use super::timeline::{self, Timeline};
use crate::Result;
use crate::analysis::Progress;
use crate::analysis::fixes::TryFixes;
use crate::commands::run::report::Report;
use crate::commands::run::{self, Observer, Request, Stage};
use crate::metrics::RunResult;
use crate::render::answer::{Offer, Saveable};
use crate::render::document::{Block, Notice};
use crate::render::html::{self, blocks, prose, sections};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Maturity {
    /// One replication, which the judge has not followed up.
    Provisional,
    Judged,
    WithFixes,
}

/// A run's answer, with its parts in HTML.
pub(super) struct RunView {
    pub maturity: Maturity,
    pub result: RunResult,
    pub verdict: String,
    pub problems: String,
    pub timelines: Vec<Timeline>,
    pub details: String,
    pub flow: String,
    /// The page that `--out` writes, once the run is whole.
    pub report: Option<String>,
}

pub(super) type RunJob = Job<Arc<RunView>>;

pub(super) fn start(subject: Arc<Subject>) -> RunJob {
    Job::start(move |progress, publish| {
        let show = |report: Report, maturity| {
            // What is cut short has not been judged, and fixes that are not all tried have no order.
            if !progress.is_cancelled() {
                publish(Arc::new(RunView::new(report, maturity)));
            }
        };
        let Subject { file, scenario, .. } = &*subject;
        show(run::preview(scenario, progress)?, Maturity::Provisional);
        let request = Request { file, scenario, checks: true, try_fixes: TryFixes::Auto };
        show(run::run(request, &mut Page { progress, show: &show })?, Maturity::WithFixes);
        Ok(())
    })
}

struct Page<'a> {
    progress: &'a Progress,
    show: &'a dyn Fn(Report, Maturity),
}

impl Observer for Page<'_> {
    fn begin(&mut self, _: Stage) -> Result<Progress> {
        self.progress.go_on()?;
        Ok(self.progress.clone())
    }

    fn end(&mut self, _: Stage) {}

    /// The report has the warnings too.
    fn warn(&mut self, _: Vec<String>) {}

    fn judged(&mut self, report: &dyn Fn() -> Report) {
        (self.show)(report(), Maturity::Judged);
    }
}

impl RunView {
    fn new(report: Report, maturity: Maturity) -> Self {
        let mut timelines = Vec::new();
        for chart in report.timelines() {
            timelines.extend(timeline::of_chart(&chart, &report.result));
        }
        timeline::put_first(&mut timelines, report.deciding_consumer().as_deref());
        let mut verdict = report.verdict();
        if maturity == Maturity::Provisional
            && let Some(Block::Conclusion { reasons, .. }) = verdict.first_mut()
        {
            // They would ask for more replications, which are on their way.
            reasons.clear();
        }
        Self {
            maturity,
            verdict: blocks(&verdict).into_string(),
            problems: problems(&report).into_string(),
            timelines,
            details: sections(&report.details().sections).into_string(),
            flow: blocks(&report.diagrams()).into_string(),
            report: (maturity == Maturity::WithFixes).then(|| html::render(&report.page())),
            result: report.result,
        }
    }
}

fn problems(report: &Report) -> Markup {
    let (problems, remark) = report.problems();
    html! {
        @if !problems.is_empty() { h2 { "Problems and fixes" } }
        @for problem in problems {
            div.problem {
                (blocks(&[Block::Notices(vec![Notice { remedies: Vec::new(), ..problem.notice.clone() }])]))
                (offers(&problem.fixes))
                @if !problem.notice.remedies.is_empty() {
                    details open[problem.fixes.is_empty()] {
                        summary { "What else to change" }
                        (blocks(&[Block::List(problem.notice.remedies)]))
                    }
                }
            }
        }
        @if let Some(remark) = remark { p { (remark) } }
    }
}

pub(super) fn offers(offers: &[Offer]) -> Markup {
    html! {
        @for offer in offers {
            div.offer {
                p { (prose(&offer.text)) }
                button type="button" data-set=(serde_json::json!(offer.set)) { (offer.action) }
            }
        }
    }
}
