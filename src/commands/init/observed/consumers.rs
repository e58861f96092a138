//! A destination's subscriptions as the consumers of a scenario, with their failures.

use std::collections::BTreeMap;

use super::{MAX_INSTANCES, POISON, Period, has_unwanted, poison_share};
use crate::commands::init::draft::{Consumer, Draft, GUESSED_SERVICE_MS, enough_instances};
use crate::commands::init::example::ABOUT_CONSUMERS;
use crate::commands::init::sheet::Basis::{Guessed, Inferred, Read};
use crate::commands::init::sheet::{Line, shortened, toml_seconds};
use crate::commands::inspect::{Inspected, Reader, State};
use crate::scenario::Kind;
use crate::selector::Selector;
use crate::selector::syntax::CONVERT_STRINGS;

/// Well more than a broker takes to send a consumer one message.
const SECONDS_TO_PREFETCH: f64 = 2e-4;
/// How often a message that fails is delivered by default: as on Artemis, since Classic gives up sooner.
const MAX_DEFAULT_DELIVERIES: u64 = 10;
/// A consumer's priority is a signed byte.
const MAX_PRIORITY: u64 = 127;

/// A consumer that was added.
pub(super) struct Group {
    pub name: String,
    pub count: u32,
    pub selector: Option<String>,
    /// The finding is about this consumer.
    pub is_subject: bool,
}

/// What the readers of one consumer have in common. Consumers are written in the order of these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness<'a> {
    /// The finding is about other readers.
    is_bystander: bool,
    selector: Option<&'a str>,
    prefetch: Option<u64>,
    is_durable: bool,
    is_exclusive: bool,
    priority: u64,
    instances: u64,
    /// The index of a shared subscription, which is a consumer of its own.
    shared: Option<usize>,
}

pub(super) fn add(
    draft: &mut Draft,
    inspected: &Inspected,
    period: &Period,
    rate: f64,
) -> Vec<Group> {
    let flow = &inspected.flow;
    draft.about_consumers = ABOUT_CONSUMERS.to_owned();
    if flow.readers.is_empty() || (flow.now.kind == Kind::Queue && !flow.knows_consumers()) {
        return vec![add_unlisted(draft, inspected, period, rate)];
    }
    let mut groups = Vec::new();
    for (likeness, members) in alike_readers(inspected) {
        groups.push(add_listed(draft, inspected, period, &likeness, &members));
    }
    for selector in flow.departed().into_iter().flatten() {
        draft.left_open.push(format!(
            "the consumers of `{selector}` left between the samples, and are not in the scenario"
        ));
    }
    groups
}

fn alike_readers<'a>(inspected: &'a Inspected) -> BTreeMap<Likeness<'a>, Vec<&'a Reader<'a>>> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (index, reader) in inspected.flow.readers.iter().enumerate() {
        let subscription = reader.now;
        let likeness = Likeness {
            // A busy group could have gone to any of them.
            is_bystander: inspected.state() != State::HotGroup
                && !inspected.worst().subjects.contains(&index),
            selector: subscription.selector.as_deref(),
            prefetch: subscription.prefetch,
            is_durable: subscription.is_durable,
            is_exclusive: subscription.is_exclusive,
            priority: subscription.priority,
            instances: subscription.instances,
            shared: (subscription.instances > 1).then_some(index),
        };
        alike.entry(likeness).or_default().push(reader);
    }
    alike
}

fn add_listed(
    draft: &mut Draft,
    inspected: &Inspected,
    period: &Period,
    likeness: &Likeness,
    members: &[&Reader],
) -> Group {
    let is_subject = !likeness.is_bystander;
    let instances = likeness.instances.max(1) * members.len() as u64;
    let count = instances.min(MAX_INSTANCES.into()) as u32;
    let is_equal_of_hog = inspected.state() == State::Hogging
        && likeness.is_bystander
        && inspected.subjects().any(|hog| hog.now.selector.as_deref() == likeness.selector);

    let mut lines = Vec::new();
    let mut selector = None;
    if let Some(text) = likeness.selector {
        if Selector::parse(text, draft.make.dialect()).is_ok() {
            selector = Some(text);
            lines.push(Line::text("selector", text).marked(Read, ""));
        } else {
            draft.left_open.push(format!(
                "`{}` has a selector that cannot be simulated, and takes everything",
                members[0].now.label
            ));
        }
    }
    lines.push(service_line(inspected, period, members, count, is_equal_of_hog));
    for line in option_lines(inspected, likeness) {
        lines.push(line.marked(Read, ""));
    }
    if is_equal_of_hog {
        let seconds = (inspected.flow.now.depth as f64 * SECONDS_TO_PREFETCH).min(1.0);
        let why = "after the other has taken the backlog";
        lines.push(Line::seconds("start", seconds).marked(Guessed, why));
    }
    lines.extend(failure_line(draft, inspected.state(), is_subject, likeness.instances > 0));
    lines.extend(failing_lines(inspected));

    let consumer = Consumer::new(&name(selector, inspected.state(), is_subject), count, lines);
    let name = draft.add_consumer(Consumer { count_basis: Some(Read), ..consumer });
    Group { name, count, selector: selector.map(str::to_owned), is_subject }
}

/// The options with which the readers subscribed.
fn option_lines(inspected: &Inspected, likeness: &Likeness) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(prefetch) = likeness.prefetch {
        lines.push(Line::toml("prefetch", prefetch.min(i32::MAX as u64)));
    }
    if likeness.is_durable {
        lines.push(Line::toml("durable", true));
    }
    if likeness.is_exclusive || inspected.flow.now.is_exclusive {
        lines.push(Line::toml("exclusive", true));
    }
    if likeness.shared.is_some() {
        lines.push(Line::toml("shared", true));
    }
    if likeness.priority > 0 {
        lines.push(Line::toml("priority", likeness.priority.min(MAX_PRIORITY)));
    }
    lines
}

fn service_line(
    inspected: &Inspected,
    period: &Period,
    members: &[&Reader],
    count: u32,
    is_equal_of_hog: bool,
) -> Line {
    let owners = Vec::from_iter(inspected.subjects());
    let measured = match inspected.state() {
        State::HotGroup => measured_service(inspected, &owners, period),
        // Their pace is that of the retries.
        State::Retrying | State::Redelivering => None,
        _ => measured_service(inspected, members, period),
    };
    if let Some(seconds) = measured {
        let why = "from its pace while it had work";
        return Line::seconds("service", seconds).marked(period.derived_basis(), why);
    }
    let finished = period.finished_by(members);
    if is_equal_of_hog
        && (finished == 0 || period.is_lifetime)
        && let Some(seconds) =
            measured_service(inspected, &Vec::from_iter(inspected.subjects()), period)
    {
        return Line::seconds("service", seconds).marked(Guessed, "that of its busy equal");
    }
    let deliveries = finished + MAX_DEFAULT_DELIVERIES * inspected.flow.dead_lettered.unwrap_or(0);
    idle_service(f64::from(count) * period.seconds / deliveries as f64)
}

/// One consumer for all those that the dump only counts, or for the one that is missing.
fn add_unlisted(draft: &mut Draft, inspected: &Inspected, period: &Period, rate: f64) -> Group {
    let flow = &inspected.flow;
    let connected = flow.now.consumer_count.min(MAX_INSTANCES.into()) as u32;
    let mut consumer = Consumer::new("consumers", connected, Vec::new());
    consumer.count_basis = Some(Read);
    if connected == 0 {
        consumer.name = "absent".to_owned();
        consumer.count = enough_instances(rate, GUESSED_SERVICE_MS);
        consumer.count_basis = Some(Guessed);
    }
    let count = consumer.count;
    let finished = period.count(flow.finished(), flow.now.consumed);
    let seconds_each = f64::from(count) * period.seconds / finished as f64;
    let messages_waited = !matches!(inspected.state(), State::Healthy | State::NewBacklog);
    consumer.lines.push(if connected > 0 && finished > 0 && messages_waited {
        let why = "from their pace while messages waited";
        Line::seconds("service", seconds_each).marked(period.derived_basis(), why)
    } else {
        idle_service(seconds_each)
    });
    let is_absent = connected == 0 && flow.now.depth > 0 && inspected.state() != State::Healthy;
    consumer.lines.extend(failure_line(draft, inspected.state(), true, !is_absent));
    consumer.lines.extend(failing_lines(inspected));
    Group { name: draft.add_consumer(consumer), count, selector: None, is_subject: true }
}

/// Seconds for each message, from those of the readers that had work throughout.
fn measured_service(inspected: &Inspected, members: &[&Reader], period: &Period) -> Option<f64> {
    let mut busy = Vec::new();
    let mut instances = 0;
    for &member in members {
        if inspected.state() == State::Hung
            && inspected.subjects().any(|hung| hung.now.id == member.now.id)
        {
            return None;
        }
        if had_work_throughout(inspected, member) {
            busy.push(member);
            instances += member.now.instances;
        }
    }
    let between_samples = inspected.flow.finished_by(busy.iter().copied());
    let finished = period.count(between_samples, period.finished_by(&busy));
    if finished == 0 {
        return None;
    }
    Some(instances as f64 * period.seconds / finished as f64)
}

fn had_work_throughout(inspected: &Inspected, reader: &Reader) -> bool {
    let flow = &inspected.flow;
    let least_own = reader.now.backlog().min(reader.then.unwrap_or(reader.now).backlog());
    let least_waiting = flow.now.waiting().min(flow.then.unwrap_or(flow.now).waiting());
    let others_wait =
        flow.now.kind == Kind::Queue && !has_unwanted(inspected) && least_waiting > flow.slack();
    reader.now.instances > 0 && (least_own > flow.slack() || (others_wait && reader.is_full()))
}

/// A guess for a consumer that was idle at times, and so takes less than `max_seconds`.
fn idle_service(max_seconds: f64) -> Line {
    let guess = (GUESSED_SERVICE_MS / 1e3).min(max_seconds / 2.0);
    Line::seconds("service", guess)
        .marked(Guessed, "only a consumer that always has work shows its pace")
}

fn failing_lines(inspected: &Inspected) -> Vec<Line> {
    if poison_share(&inspected.flow).is_none() {
        return Vec::new();
    }
    let fails = Line::text("fails", &format!("{POISON} = TRUE"));
    let mut lines =
        vec![fails.marked(Inferred, "some are dead-lettered, after the stock number of tries")];
    if inspected.state() != State::Retrying {
        let why = "its retries are not seen to hold it up";
        lines.push(Line::text("redelivery_delay", "0s").marked(Guessed, why));
    }
    lines
}

fn failure_line(draft: &Draft, state: State, is_subject: bool, is_connected: bool) -> Option<Line> {
    let end = toml_seconds(draft.seconds);
    if !is_connected {
        // A durable subscription exists only once it has been opened.
        let offline = Line::toml("offline", format!("[[\"1ms\", {end}]]"));
        return Some(offline.marked(Read, "it is not connected"));
    }
    let hung = Line::toml("hung", format!("[[\"0s\", {end}]]"));
    if state == State::Paused {
        Some(hung.marked(Read, "the queue is paused"))
    } else if state == State::Stalled || (state == State::Hung && is_subject) {
        Some(hung.marked(Inferred, "it finished nothing"))
    } else {
        None
    }
}

/// A name from the selector, and from the consumer's part in the finding.
fn name(selector: Option<&str>, state: State, is_subject: bool) -> String {
    let role = match state {
        _ if !is_subject => None,
        State::Hung => Some("hung"),
        State::Hogging => Some("first"),
        State::HotGroup => None,
        State::Offline | State::Parked => Some("offline"),
        _ if selector.is_none() => Some("slow"),
        _ => None,
    };
    match (selector, role) {
        (Some(selector), Some(role)) => format!("{}-{role}", selector_name(selector)),
        (Some(selector), None) => selector_name(selector),
        (None, role) => role.unwrap_or("consumers").to_owned(),
    }
}

/// `region-EU` for `region = 'EU'`.
fn selector_name(selector: &str) -> String {
    let condition = selector.strip_prefix(CONVERT_STRINGS).unwrap_or(selector);
    let spelled = condition.replace("<>", " not ").replace('<', " under ").replace('>', " over ");
    let spaced = spelled.replace(|c: char| !c.is_alphanumeric(), " ");
    let words: Vec<_> = spaced.split_whitespace().take(5).collect();
    shortened(&words.join("-"), 40)
}
