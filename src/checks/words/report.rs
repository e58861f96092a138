//! The answer of `brokersim check`, as text and as JSON.

use indexmap::IndexSet;
use serde::Serialize;

use super::notices;
use super::phrases::names;
use super::summary::summary;
use crate::checks::finding::{Check, Finding, Issue};
use crate::format::counted;
use crate::render::answer::Answer;
use crate::render::document::{Block, Document};
use crate::render::terminal;
use crate::scenario::Design;

pub(crate) struct Report {
    pub title: String,
    pub findings: Vec<Finding>,
    /// The designs that were checked. Pasted selectors have none.
    pub designs: Vec<Design>,
}

#[derive(Serialize)]
struct ReportJson<'a> {
    findings: Vec<FindingJson<'a>>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    summary: String,
}

impl Answer for Report {
    fn json(&self) -> impl Serialize {
        let mut findings = Vec::new();
        for finding in &self.findings {
            findings.push(FindingJson { finding, summary: summary(finding) });
        }
        ReportJson { findings }
    }

    fn text(&self) -> String {
        let designs: Vec<_> = self.designs.iter().map(|design| design.name.as_str()).collect();
        let mut document = Document::new(self.title.as_str(), self.headline());
        document.section("Findings", [Block::Notices(notices(&self.findings, &designs))]);
        terminal::render(&document)
    }

    fn is_unmet(&self) -> bool {
        self.findings.iter().any(Finding::fails)
    }
}

impl Report {
    fn headline(&self) -> String {
        let mut with_late_replies = Vec::new();
        for design in &self.designs {
            if design.strands_late_replies() {
                with_late_replies.push(design.name.clone());
            }
        }
        let mut sentences = Vec::new();
        sentences.push(match self.findings.len() {
            0 => "No findings.".to_owned(),
            total => format!("{}.", counted(total, "finding")),
        });
        sentences.extend(self.verdict_on_faults());
        sentences.push(self.verdict_on_zombies(!with_late_replies.is_empty()));
        if !with_late_replies.is_empty() {
            sentences.push(format!(
                "In {}, a reply that comes after its timeout becomes a zombie. Only `run` can tell \
                 whether any does.",
                names(&with_late_replies)
            ));
        }
        if self.findings.is_empty() && !self.designs.is_empty() {
            sentences.push("Only `run` can tell whether the consumers keep up.".to_owned());
        }
        sentences.join(" ")
    }

    /// The other reasons for which the check fails.
    fn verdict_on_faults(&self) -> Vec<String> {
        let mut sentences = IndexSet::new();
        for finding in self.findings.iter().filter(|finding| finding.fails()) {
            match finding.issue {
                Issue::Unrouted => sentences.insert("Some messages reach no destination."),
                Issue::Dead { .. } => sentences.insert("A consumer gets no message."),
                _ => continue,
            };
        }
        sentences.into_iter().map(str::to_owned).collect()
    }

    fn verdict_on_zombies(&self, has_late_replies: bool) -> String {
        let mut with_zombies = Vec::new();
        let mut is_unproved = false;
        for finding in &self.findings {
            match finding.issue {
                Issue::Zombie { .. } => with_zombies.push(finding.design.clone()),
                Issue::Unproved { check: Check::Zombie } => is_unproved = true,
                _ => {}
            }
        }
        with_zombies.dedup();
        if !with_zombies.is_empty() && self.designs.len() > 1 {
            return format!("There are zombies in {}.", names(&with_zombies));
        }
        let verdict = if !with_zombies.is_empty() {
            "There are zombies."
        } else if is_unproved {
            "No zombies were found, but that is not proved."
        } else if has_late_replies {
            "Replies aside, no message can become a zombie."
        } else if self.findings.iter().any(Finding::strands_messages) {
            "Some messages are left without a consumer for good."
        } else {
            "No queue can get a zombie: that is proved."
        };
        verdict.to_owned()
    }
}
