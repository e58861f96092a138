//! What to do about a finding.

use super::phrases::quoted;
use crate::checks::finding::{Finding, Issue, Stall};

const COMPOSITE_QUEUE: &str = "Have the broker filter for each queue: write `layout = \"per-consumer\"`, \
                               with `routing = \"broker\"` and `fan_out = true`.";

pub(super) fn remedies(finding: &Finding) -> Vec<String> {
    let remedy = match &finding.issue {
        Issue::Zombie { .. } if finding.is_of_virtual_topic => COMPOSITE_QUEUE,
        Issue::Zombie { remedy_selector, remedy_in_both_dialects, .. } => {
            return for_zombies(finding, remedy_selector.as_deref(), *remedy_in_both_dialects);
        }
        Issue::Unattended { .. } if stall(finding).is_some() => {
            "Give these messages a queue of their own, so that they hold nobody up."
        }
        Issue::Absent { .. } => COMPOSITE_QUEUE,
        Issue::Silent { .. } => {
            r#"Check its `when`. With `on = "failure"`, give its consumer a `failure_rate` or `fails`."#
        }
        Issue::Uncached => r#"Write `cache = "consumer"`, or `durable = true`."#,
        Issue::Duplicates { .. } => "Write `concurrency = 1`, or `shared = true`.",
        Issue::ShutOut { .. } => {
            "Give the exclusive consumer a queue of its own, or drop `exclusive`."
        }
        Issue::Unrouted => "If they matter, add a last destination that accepts everything.",
        Issue::Overlap { catch_all: Some(catch_all), rest_selector: Some(rest), .. }
            if rest != "FALSE" =>
        {
            &format!("To leave `{catch_all}` only what nobody else wants, give it {}", quoted(rest))
        }
        Issue::Overlap { preferred: None, .. } => {
            "If each should get a copy, use a topic, or a queue each with `fan_out`."
        }
        Issue::UnsetProperty { suggestion: Some(name), .. } => &format!("Did you mean `{name}`?"),
        _ => return Vec::new(),
    };
    vec![remedy.to_owned()]
}

fn for_zombies(finding: &Finding, selector: Option<&str>, is_portable: bool) -> Vec<String> {
    let mut remedies = Vec::new();
    if let Some(selector) = selector {
        let caveat = if is_portable { "" } else { " (in this dialect only)" };
        remedies
            .push(format!("Add a consumer that takes just these{caveat}: {}", quoted(selector)));
    }
    if !finding.consumers.is_empty()
        && let Some(priority) = consumer_priority(finding)
    {
        let add = if remedies.is_empty() { "Add" } else { "Or add" };
        remedies.push(format!(
            "{add} a catch-all with no selector, and give the other consumers a higher {priority}. \
             It also takes their work while they are away or their prefetch is full."
        ));
    }
    if let Some(Stall { relieved_by_sweeps: false, .. }) = stall(finding) {
        let expire = "Or give them a `ttl`, short enough that less than a page arrives in it and \
                      one `expiry_period`. A wanted message that waits so long is then lost too.";
        remedies.push(expire.to_owned());
    }
    remedies
}

fn stall(finding: &Finding) -> Option<Stall> {
    finding.forecast?.stall
}

/// The key for a consumer's priority, unless the broker's consumers have none.
fn consumer_priority(finding: &Finding) -> Option<String> {
    let Some(vendor) = finding.vendor else { return Some("`priority`".to_owned()) };
    let setting = vendor.setting_name("consumer_priority")?;
    Some(format!("`priority` ({setting})"))
}
