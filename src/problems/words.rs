//! Writes a problem, and what came of trying its remedies, as a result's [`Diagnosis`].

use indexmap::IndexSet;

use super::shared::NotableWait;
pub(crate) use super::title;
use super::{Diagnosed, FixTrial, Refutation};
use crate::format::{count, counted, joined, millis, percent};
use crate::metrics::{Diagnosis, Fix, FixCost};
use crate::scenario::{Change, Metric};
use crate::text::set_arguments;

/// A wait's share of the latency is stated from here. Behind a blocked producer, a cause takes little
/// of the time that it costs, and its share would mislead.
const MIN_STATED_SHARE: f64 = 0.1;
/// A report lists so many changes that were no cure. The JSON has them all.
const MAX_REFUTED_SHOWN: usize = 2;

pub(crate) fn diagnosis(found: &Diagnosed) -> Diagnosis {
    let description = &found.description;
    let mut summary = description.summary.clone();
    let mut figures = description.figures.clone();
    if let Some(wait) = &found.wait {
        if wait.share >= MIN_STATED_SHARE {
            summary += &effect_on_latency(wait);
        }
        figures.push(("share_of_wait", wait.share));
    }
    if let Some(total) = found.total_alike {
        let total = count(total as f64);
        summary += &format!(" There are {total} like this, of which the earliest are listed.");
    }
    let mut remedies = IndexSet::new();
    for remedy in &found.remedies {
        if !remedy.is_refuted(&found.trials) {
            remedies.extend(remedy.text.clone());
        }
    }
    Diagnosis {
        kind: found.kind,
        since_ms: found.since.since_start().as_millis_f64(),
        summary,
        remedies: remedies.into_iter().collect(),
        fixes: found.trials.fixes.iter().map(fix).collect(),
        refuted: found.trials.refuted.iter().map(fix).collect(),
        fixes_untried: found.trials.untried,
        destination: description.destination.clone(),
        consumer: description.consumer.clone(),
        figures: figures.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
    }
}

fn effect_on_latency(wait: &NotableWait) -> String {
    let name = &wait.name;
    let share = percent(wait.share);
    let run = if wait.is_of_worst_replication { " in the worst replication" } else { "" };
    let Some(incident) = &wait.incident else {
        return format!(
            " That is {share} of the latency of `{name}`{run}, or {} for the average message.",
            millis(wait.mean_ms)
        );
    };
    let length = incident.during.end - incident.during.start;
    format!(
        " For {}{}{run}, messages for `{name}` took up to {}, and this caused {share} of that delay.",
        if incident.ended { "" } else { "the last " },
        millis(length.as_millis_f64()),
        millis(incident.worst_ms)
    )
}

fn fix(trial: &FixTrial) -> Fix {
    Fix {
        set: trial.set.iter().map(Change::to_string).collect(),
        metric: trial.metric.to_string(),
        before: trial.before,
        after: trial.after,
        works: trial.failed_groups == 0,
        cost: trial.cost,
        note: match &trial.refutation {
            Some(refutation) => why_no_cure(trial, refutation),
            None => what_it_gives_up(trial),
        },
    }
}

fn what_it_gives_up(trial: &FixTrial) -> Option<String> {
    let mut costs = Vec::new();
    if let Some(subscriber) = trial.candidate.evicted_subscriber()
        && trial.evicted > 0.0
    {
        costs.push(format!("`{subscriber}` loses {} messages", count(trial.evicted)));
    }
    if trial.unrouted >= 0.5 {
        let unrouted = count(trial.unrouted);
        costs.push(format!("{unrouted} messages that no consumer wants then go nowhere"));
    }
    costs.extend(trial.delayed.iter().map(|consumer| format!("`{consumer}` then waits longer")));
    for downside in &trial.candidate.downsides {
        costs.extend(downside.clause().map(str::to_owned));
    }
    if trial.is_undecided {
        costs.push("it is then undecided whether the design works".to_owned());
    } else if (1..trial.failed_before).contains(&trial.failed_groups) {
        let (now, before) =
            (counted(trial.failed_groups, "consumer"), count(trial.failed_before as f64));
        costs.push(format!("the design still fails {now} of the {before} that it failed"));
    } else if trial.failed_groups > 0 && trial.failed_before == 0 {
        costs.push("the design then works only if an objective allows that loss".to_owned());
    } else if trial.failed_groups > 0 {
        costs.push("the design still does not work".to_owned());
    }
    if costs.is_empty() { None } else { Some(joined(&costs, "and")) }
}

/// `None` where the two figures say it all.
fn why_no_cure(trial: &FixTrial, refutation: &Refutation) -> Option<String> {
    let reads_the_same = trial.metric.show(trial.after) == trial.metric.show(trial.before);
    Some(match refutation {
        Refutation::NoHelp if trial.after >= trial.before || reads_the_same => return None,
        Refutation::NoHelp if trial.metric.last_key() == "zombies" => {
            "no more messages get done in time".into()
        }
        Refutation::NoHelp => "that is too little to count".into(),
        Refutation::Disorders => "message groups then lose their order".into(),
        Refutation::Grows => "a backlog then still grows without end".into(),
        Refutation::FailsMore => "the design then fails a consumer that it did not".into(),
        Refutation::DoesLessLater { duration } => {
            format!("in a run of {} fewer messages are then done", millis(duration.as_millis_f64()))
        }
        Refutation::Delays { consumer } => format!("`{consumer}` then waits far longer"),
        Refutation::Loses { consumer } => format!("`{consumer}` then loses more messages"),
        Refutation::Breaks { objective } => {
            format!("the objective on the {} is then missed", objective.name())
        }
    })
}

/// The sentences that go before the remedies of a diagnosis, and those that go after them.
pub(crate) fn trials(diagnosis: &Diagnosis) -> (Vec<String>, Vec<String>) {
    let mut before = Vec::new();
    for fix in &diagnosis.fixes {
        before.push(trial_sentence("Tried", fix));
    }
    let mut after = Vec::new();
    for fix in diagnosis.refuted.iter().take(MAX_REFUTED_SHOWN) {
        after.push(trial_sentence("No cure", fix));
    }
    if diagnosis.fixes_untried > 0 {
        after.push(format!(
            "{} went untried, to save time: `--try-fixes always` tries them all.",
            counted(diagnosis.fixes_untried, "possible change")
        ));
    }
    (before, after)
}

/// ` with 4 more instances and 2 more destinations`, or nothing.
fn added_parts(cost: FixCost) -> String {
    let mut added = Vec::new();
    for (count, noun) in
        [(cost.instances, "more instance"), (cost.destinations, "more destination")]
    {
        if count >= 0.5 {
            added.push(counted(count.round() as usize, noun));
        }
    }
    if added.is_empty() { String::new() } else { format!(" with {}", joined(&added, "and")) }
}

fn trial_sentence(outcome: &str, fix: &Fix) -> String {
    let metric = Metric::in_result(&fix.metric);
    let (name, before, after) = (metric.name(), metric.show(fix.before), metric.show(fix.after));
    let effect = match (before == after, fix.works && outcome == "Tried") {
        (true, true) => "makes the design work".to_owned(),
        (true, false) => format!("leaves the {name} at {after}"),
        (false, _) => format!("takes the {name} from {before} to {after}"),
    };
    let mut sentence =
        format!("{outcome}: `{}` {effect}{}", set_arguments(&fix.set), added_parts(fix.cost));
    if let Some(note) = &fix.note {
        sentence += &format!(", but {note}");
    }
    sentence + "."
}
