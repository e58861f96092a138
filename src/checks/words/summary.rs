//! A finding in a few sentences: what is wrong, and what that leads to.

use super::phrases::{names, names_joined_by, portion, quoted};
use crate::checks::finding::{
    Basis, Caveat, Check, DeadCause, Difference, Finding, Forecast, Full, Issue, Stall, TypeFamily,
};
use crate::format::{after_about, count, millis};
use crate::selector::{Name, Value};
use crate::vendor::Vendor;

pub(super) fn summary(finding: &Finding) -> String {
    let mut sentences = vec![what_is_wrong(finding)];
    if let Some(forecast) = finding.forecast {
        sentences.extend(what_it_leads_to(forecast, finding.vendor));
    }
    sentences.join(". ") + "."
}

fn what_is_wrong(finding: &Finding) -> String {
    let who = names(&finding.consumers);
    let reader = if who.is_empty() { "the `accepts` rule" } else { &who };
    let what = messages(finding);
    match &finding.issue {
        Issue::Zombie { missing, .. } => {
            let lacking = lacking(finding, missing);
            if finding.consumers.is_empty() {
                format!("Nobody reads this queue, which gets {what}{lacking}")
            } else {
                format!("No consumer wants {what}{lacking}")
            }
        }
        Issue::Unattended { from_ms, until_ms } => {
            let from = if *from_ms == 0.0 { "the start".to_owned() } else { millis(*from_ms) };
            let until = match until_ms {
                Some(until_ms) => format!("until {}", millis(*until_ms)),
                None => "on".to_owned(),
            };
            format!("Only {who} can take {what}, and nobody does from {from} {until}")
        }
        Issue::Absent { from_ms } => format!(
            "{who} is away from {}, and a selector-aware virtual topic copies nothing for it \
             meanwhile",
            millis(*from_ms)
        ),
        Issue::Silent { producer } => format!(
            "`{producer}` sent nothing for a sample of the messages that reach {who}, so their chains \
     may all end there"
        ),
        Issue::Uncached => format!(
            "{who} subscribes to a topic anew for each receive, so it loses what it had prefetched \
             and what is sent in between"
        ),
        Issue::Duplicates { invokers } => format!(
            "Each of up to {} invokers of {who} has its own subscription to a topic, so a \
             container processes a message up to that many times",
            count(f64::from(*invokers))
        ),
        Issue::Redelivery { header } => format!(
            "{who} reads `{header}` and a consumer can fail, but `check` and `run` evaluate a \
             selector only for the first delivery, so a real broker may treat redeliveries otherwise"
        ),
        Issue::ShutOut { exclusive } => {
            format!("`{exclusive}` is exclusive and does not want {what}, so {who} never get them")
        }
        Issue::Unrouted => format!("No destination accepts {what}, so they are lost"),
        Issue::Overlap { preferred: Some(preferred), .. } => format!(
            "{who} both want {what}; `{preferred}` has the higher priority, so {} gets them only \
             while `{preferred}` is away or its prefetch is full, which only `run` can tell",
            consumers_besides(finding, preferred)
        ),
        Issue::Overlap { catch_all: Some(catch_all), .. } => format!(
            "`{catch_all}` has no selector, so it takes its turn at the work of {}: {what}",
            consumers_besides(finding, catch_all)
        ),
        Issue::Overlap { .. } if finding.consumers.len() == 1 => {
            format!("Several groups of {who} want {what}, and each goes to only one of them")
        }
        Issue::Overlap { .. } => {
            format!("{who} both want {what}, and each goes to only one of them")
        }
        Issue::Dead { cause, groups, selector } => dead(*cause, groups, selector.as_deref()),
        Issue::UnsetProperty { property, .. } => {
            format!("No producer sets `{property}`, so it is always NULL for {reader}")
        }
        Issue::TypeMismatch { property, holds, compared_with, selector } => format!(
            "{} of {reader} compares `{property}` with {}, but it can be {}, and a selector never \
             converts",
            quoted(selector),
            value_of(*compared_with),
            value_of(*holds)
        ),
        Issue::Dialect { selector, difference } => {
            let selector = quoted(selector);
            match difference {
                Difference::RefusedBy { dialect, reason } => {
                    format!(
                        "{selector} of {who} is not valid in the `{dialect}` dialect ({reason})"
                    )
                }
                Difference::SelectedOnlyBy(dialect) => {
                    format!(
                        "Only in the `{dialect}` dialect does {selector} of {who} select {what}"
                    )
                }
            }
        }
        Issue::Unproved { check } => {
            let sought = match check {
                Check::Zombie => "zombie",
                Check::Overlap => "message that two consumers want",
                Check::Unrouted => "unrouted message",
                Check::Dead => &format!("message for {who}"),
            };
            format!(
                "The selectors are beyond exact reasoning, and a sample had no {sought}; it can \
                 miss a rare one"
            )
        }
    }
}

/// `2.3% of the messages, such as age = 25`.
fn messages(finding: &Finding) -> String {
    let amount = match (finding.share, finding.basis) {
        (None, _) => "certain messages".to_owned(),
        (Some(share), Basis::Proved) => portion(share),
        (Some(share), Basis::Sampled) => format!("about {} (by a sample)", portion(share)),
    };
    let mut terms = Vec::new();
    for (name, json) in finding.example.iter().flatten() {
        if let Ok(value) = Value::from_json(json) {
            terms.push(format!("{} = {value}", Name(name)));
        }
    }
    if terms.is_empty() {
        return amount;
    }
    format!("{amount}, such as {}", quoted(&terms.join(" AND ")))
}

/// The clause that follows the example of a zombie, about the properties that some zombies lack.
fn lacking(finding: &Finding, missing: &[String]) -> String {
    if missing.is_empty() {
        return String::new();
    }
    let any_missing = names_joined_by(missing, "or");
    match &finding.example {
        Some(example) if example.is_empty() => format!(", such as those without {any_missing}"),
        Some(example) if missing.iter().any(|name| example.contains_key(name)) => {
            format!(", and some without {any_missing}")
        }
        _ => format!(" and no {any_missing}"),
    }
}

fn consumers_besides(finding: &Finding, consumer: &str) -> String {
    let mut others = finding.consumers.clone();
    others.retain(|name| name != consumer);
    names(&others)
}

fn dead(cause: DeadCause, groups: &[String], selector: Option<&str>) -> String {
    let mut selector = selector.map_or("it".to_owned(), quoted);
    let mut verb = "gets";
    if groups.len() != 1 {
        selector = format!("a selector such as {selector}");
        verb = "get";
    }
    let reason = match cause {
        DeadCause::Contradiction => format!("no message at all can match {selector}"),
        DeadCause::NeverSent => format!("no producer sends a message that matches {selector}"),
        DeadCause::RoutedElsewhere => "all the wanted messages go to other destinations".to_owned(),
    };
    format!("{} {verb} nothing: {reason}", names(groups))
}

fn value_of(family: TypeFamily) -> &'static str {
    match family {
        TypeFamily::Boolean => "a boolean",
        TypeFamily::Number => "a number",
        TypeFamily::String => "a string",
    }
}

/// A sentence for each thing that the waiting messages lead to.
fn what_it_leads_to(forecast: Forecast, vendor: Option<Vendor>) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(Stall { after_ms, page_size, relieved_by_sweeps }) = forecast.stall {
        let cause = match page_size {
            Some(size) => format!("{} waiting messages fill its page", count(size.into())),
            None => "waiting messages fill its memory".to_owned(),
        };
        let until =
            if relieved_by_sweeps { ", until a sweep removes the expired ones" } else { "" };
        sentences.push(format!("The queue stalls {}, when {cause}{until}", after_about(after_ms)));
    }
    if let Some(Full { limit, rejects }) = forecast.full
        && let Some(after_ms) = forecast.full_after_ms
    {
        let effect = if rejects { "Sends are rejected" } else { "Producers block" };
        // A sweep can let a stalled queue move a little.
        let or_later = if forecast.stall.is_some() { " or later" } else { "" };
        let mut sentence = format!("{effect} {}{or_later}, at `{limit}`", after_about(after_ms));
        if let Some(vendor) = vendor
            && let Some(setting) = vendor.setting_name(limit)
        {
            sentence += &format!(" ({setting})");
        }
        sentences.push(sentence);
    }
    if let Some(caveat) = forecast.caveat {
        let sentence = match caveat {
            Caveat::Trace => "A trace is taken at its mean rate; `run` follows its bursts",
            Caveat::LaterStage => {
                "A later stage is taken at its mean rate, as if those before it kept up"
            }
            Caveat::ClosedLoop => "A closed loop has no rate, so only `run` can tell what it adds",
        };
        sentences.push(sentence.to_owned());
    }
    sentences
}
