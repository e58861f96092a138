//! `capacity`, `stress` and `advise` on the page.

use std::sync::Arc;

use maud::html;
use serde::Deserialize;

use super::job::Job;
use super::run_view::offers;
use super::subject::Subject;
use crate::commands::{advise, capacity, stress};
use crate::render::answer::PageWithOffers;
use crate::render::html::{self, sections};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SearchKind {
    Capacity,
    Stress,
    Advise,
}

pub(super) struct Search {
    pub subject: Arc<Subject>,
    /// The only design that it is about, or that `advise` starts from.
    pub design: Option<String>,
    pub job: Job<SearchView>,
}

pub(super) struct SearchView {
    pub html: String,
    /// The page that `--out` writes.
    pub report: String,
}

impl Search {
    /// `run_command` calls `run` on the same scenario.
    pub fn start(
        kind: SearchKind,
        subject: Arc<Subject>,
        design: Option<String>,
        run_command: String,
    ) -> Self {
        let own_subject = Arc::clone(&subject);
        let own_design = design.clone();
        let job = Job::start(move |progress, publish| {
            let file = &own_subject.file;
            let mut scenario = own_subject.scenario.clone();
            scenario.retain_designs(own_design.as_slice())?;
            let answer = match kind {
                SearchKind::Capacity => capacity::page(file, &scenario, progress),
                SearchKind::Stress => stress::page(file, &scenario, &run_command, progress),
                SearchKind::Advise => advise::page(file, own_design.as_deref(), progress),
            };
            publish(SearchView::new(&answer?));
            Ok(())
        });
        Self { subject, design, job }
    }
}

impl SearchView {
    fn new(answer: &PageWithOffers) -> Self {
        let all = &answer.page.sections;
        let (conclusion, evidence) = all.split_at(all.len().min(1));
        let markup = html! {
            (sections(conclusion)) (offers(&answer.offers)) (sections(evidence))
            p.footnote { (answer.page.subtitle) "." }
        };
        Self { html: markup.into_string(), report: html::render(&answer.page) }
    }
}
