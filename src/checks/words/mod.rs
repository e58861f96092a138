//! The findings in words: as notices for any report, and as the answer of `check`.

mod advice;
mod phrases;
mod report;
mod summary;

use self::phrases::{names, portion};
pub(crate) use self::report::Report;
use self::summary::summary;
use super::finding::{Finding, Issue};
use crate::format::count;
use crate::order::Order;
use crate::render::document::{Label, Notice};
use crate::text::visible;

/// This many findings of one kind in one design are shown in full. The rest share a notice.
const SHOWN_IN_FULL: usize = 4;

/// One line for each notice, for a command that has more to say than this.
pub(crate) fn warnings(findings: &[Finding], designs: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for notice in notices(findings, designs) {
        lines.push(visible(&format!("{}. {}", notice.heading(), notice.text)));
    }
    lines
}

/// A few notices for each kind of finding. `designs` are the scenario's, in order.
pub(crate) fn notices(findings: &[Finding], designs: &[&str]) -> Vec<Notice> {
    let mut notices = Vec::new();
    for alike in findings.chunk_by(are_alike) {
        let design = &alike[0].design;
        let position = designs.iter().position(|name| name == design);
        let subject = position.map(|position| Label::design(position, design));
        let mut alike: Vec<&Finding> = alike.iter().collect();
        alike.order_by(|a, b| b.share.unwrap_or(0.0).total_cmp(&a.share.unwrap_or(0.0)));
        // A notice that stood for just one finding would save nothing.
        let shown = if alike.len() > SHOWN_IN_FULL + 1 { SHOWN_IN_FULL } else { alike.len() };
        for finding in &alike[..shown] {
            full_notice(finding, subject.clone()).merge_into(&mut notices);
        }
        if shown < alike.len() {
            shared_notice(&alike[shown..], subject).merge_into(&mut notices);
        }
    }
    notices
}

fn are_alike(a: &Finding, b: &Finding) -> bool {
    a.design == b.design && a.issue.rank() == b.issue.rank()
}

fn full_notice(finding: &Finding, subject: Option<Label>) -> Notice {
    let kind = kind(&finding.issue);
    let title = match &finding.destination {
        Some(destination) => format!("{kind} on `{destination}`"),
        None => kind.to_owned(),
    };
    Notice { subject, title, text: summary(finding), remedies: advice::remedies(finding) }
}

/// One notice for several findings of one kind.
fn shared_notice(findings: &[&Finding], subject: Option<Label>) -> Notice {
    let first = findings[0];
    let destinations_differ =
        findings.iter().any(|finding| finding.destination != first.destination);
    let mut concerned = Vec::new();
    let mut at_least = "";
    let mut zombie_share = None;
    for finding in findings {
        concerned.push(what_it_concerns(finding, destinations_differ));
        if let Issue::Overlap { truncated: true, .. } = finding.issue {
            at_least = "at least ";
        }
        if finding.is_zombie()
            && let Some(share) = finding.share
        {
            *zombie_share.get_or_insert(0.0) += share;
        }
    }
    let total = match zombie_share {
        Some(share) => format!(", with {} between them", portion(share)),
        None => String::new(),
    };
    Notice {
        subject,
        title: format!("{}: {at_least}{} more", kind(&first.issue), count(findings.len() as f64)),
        text: format!("The same goes for {}{total}. `check --json` lists them.", names(&concerned)),
        remedies: Vec::new(),
    }
}

/// The name that tells `finding` from others of its kind.
fn what_it_concerns(finding: &Finding, destinations_differ: bool) -> String {
    if let Issue::UnsetProperty { property, .. } | Issue::TypeMismatch { property, .. } =
        &finding.issue
    {
        return property.clone();
    }
    match &finding.destination {
        Some(name) if destinations_differ || finding.consumers.is_empty() => name.clone(),
        _ => finding.consumers.join(" + "),
    }
}

fn kind(issue: &Issue) -> &'static str {
    match issue {
        Issue::Zombie { .. } => "Zombies",
        Issue::Unattended { .. } => "No consumer at work",
        Issue::ShutOut { .. } => "Consumers shut out",
        Issue::Unrouted => "Unrouted messages",
        Issue::Absent { .. } => "Messages lost during an outage",
        Issue::Uncached => "Messages lost between receives",
        Issue::Silent { .. } => "A stage that sends nothing",
        Issue::Duplicates { .. } => "A copy for each invoker",
        Issue::Redelivery { .. } => "Redeliveries not followed",
        Issue::Overlap { .. } => "Overlap",
        Issue::Dead { .. } => "Dead selector",
        Issue::UnsetProperty { .. } => "Property never set",
        Issue::TypeMismatch { .. } => "Type mismatch",
        Issue::Dialect { .. } => "The dialects differ",
        Issue::Unproved { .. } => "Not proved",
    }
}
