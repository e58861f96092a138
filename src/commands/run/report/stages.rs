//! Chains from end to end: in which stage their time went, as a table and as a picture of the flow.

use indexmap::IndexSet;

use super::cells::{explain_marks, labelled, latency};
use super::ranking::{Ranking, Selection, left_out, the_other};
use crate::format::{self, ABSENT};
use crate::metrics::{ConsumerResult, DesignResult, RunResult};
use crate::render::chart::{Chart, Node, Pipeline, palette};
use crate::render::document::{Cell, Table};
use crate::render::folder;
use crate::scenario::Design;

/// The most boxes that stand side by side.
const MAX_IN_ROW: usize = 4;

/// For each consumer in which chains end, their mean time in each stage, and their whole time.
pub(super) fn table(result: &RunResult, limit: usize) -> Table {
    let mut slowest = Ranking::new();
    for design in &result.designs {
        for (name, consumer) in last_stages(design) {
            slowest.add(name, consumer.end_to_end_ms.as_ref().and_then(|it| it.p99).unwrap_or(0.0));
        }
    }
    let Selection { shown, rest } = slowest.select(limit);
    let mut table = Table::default();
    table.columns.extend(labelled(result).into_iter().map(|(label, _)| label));
    for name in shown {
        table.group(format!("Until {name} is done"));
        let of_designs = result.designs.iter().filter_map(|design| design.consumers.get(name));
        let stages: IndexSet<&str> = of_designs.flat_map(stages_of).collect();
        for stage in stages {
            let cells =
                result.designs.iter().map(|design| time_in(stage, design.consumers.get(name)));
            table.row(format!("in {stage}"), cells);
        }
        for (label, is_mean) in [("mean", true), ("p99", false)] {
            let cell = |design: &DesignResult| {
                let whole = design.consumers.get(name).and_then(|it| it.end_to_end_ms.as_ref());
                let ms = whole.and_then(|whole| if is_mean { whole.mean } else { whole.p99 });
                latency(design, ms, design.unstable)
            };
            table.row(label, result.designs.iter().map(cell));
        }
    }
    explain_marks(&mut table, result);
    table.footnotes.extend(left_out(rest.len(), "with lower latencies"));
    table
}

/// The consumers with a stage before them, and none after them that does not lead back.
fn last_stages(design: &DesignResult) -> Vec<(&str, &ConsumerResult)> {
    let mut last = Vec::new();
    for (name, consumer) in &design.consumers {
        let own: IndexSet<&str> = stages_of(consumer).collect();
        let mut others = design.consumers.iter().filter(|(other, _)| !own.contains(other.as_str()));
        if own.len() > 1 && !others.any(|(_, other)| stages_of(other).any(|stage| stage == name)) {
            last.push((name.as_str(), consumer));
        }
    }
    last
}

fn stages_of(consumer: &ConsumerResult) -> impl Iterator<Item = &str> {
    consumer.stages_ms.iter().flat_map(|stages| stages.keys().map(String::as_str))
}

/// `12 ms (30%)`: the mean time that the chains which `last` finished spent in `stage`.
fn time_in(stage: &str, last: Option<&ConsumerResult>) -> Cell {
    let Some(stages) = last.and_then(|last| last.stages_ms.as_ref()) else { return ABSENT.into() };
    let Some(ms) = stages.get(stage) else { return ABSENT.into() };
    let share = ms / stages.values().sum::<f64>();
    Cell::from(format::millis(*ms)).aside(&format!("({:.0}%)", share * 100.0))
}

/// The flow of the design at `index` in its scenario. `None` without chains.
pub(super) fn chart(index: usize, design: &Design, result: &DesignResult) -> Option<Chart> {
    if result.detail.flow_ends.is_empty() {
        return None;
    }
    let name = folder::file_stem(&format!("flow {} {}", index + 1, design.name));
    let caption = "Who sends to whom, from the top down. A time is the mean from the send to the end \
                   of the service, and the stage with the longest is coloured.";
    let rows = Graph::new(design, result).rows(palette::design(index));
    Some(Chart::new(&name, &format!("The flow of {}", design.name), caption, Pipeline { rows }))
}

/// What sends or takes messages, by its index in the design.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Client {
    Producer(usize),
    Consumer(usize),
}

struct Graph<'a> {
    design: &'a Design,
    result: &'a DesignResult,
    /// Each sender with a consumer that got messages from it.
    edges: IndexSet<(Client, Client)>,
}

impl<'a> Graph<'a> {
    fn new(design: &'a Design, result: &'a DesignResult) -> Self {
        let mut senders =
            Vec::from_iter((0..design.producers.len()).map(|it| vec![Client::Producer(it)]));
        for (index, consumer) in design.consumers.iter().enumerate() {
            for producer in design.senders_of(consumer) {
                senders[producer].retain(|sender| matches!(sender, Client::Consumer(_)));
                senders[producer].push(Client::Consumer(index));
            }
        }
        let mut edges = IndexSet::new();
        for (&(producer, consumer), &messages) in
            result.detail.flow_ends.iter().zip(&result.detail.flows)
        {
            if messages == 0.0 {
                continue;
            }
            for &sender in &senders[producer] {
                edges.insert((sender, Client::Consumer(consumer)));
            }
        }
        Self { design, result, edges }
    }

    fn receivers(&self, sender: Client) -> impl Iterator<Item = Client> {
        self.edges.iter().filter(move |(from, _)| *from == sender).map(|&(_, to)| to)
    }

    /// The producers that send by themselves, and below each row those that it is the first to reach.
    fn levels(&self) -> Vec<Vec<Client>> {
        let producers = self.design.producers.iter().enumerate();
        let first = producers.filter(|(_, producer)| producer.after().is_none());
        let mut level = Vec::from_iter(first.map(|(index, _)| Client::Producer(index)));
        let mut placed = IndexSet::new();
        let mut levels = Vec::new();
        while !level.is_empty() {
            let reached = level.iter().flat_map(|&sender| self.receivers(sender));
            let next = reached.filter(|&receiver| placed.insert(receiver)).collect();
            levels.push(std::mem::replace(&mut level, next));
        }
        levels
    }

    fn rows(&self, colour: palette::Colour) -> Vec<Vec<Node>> {
        let mut rows = Vec::new();
        for level in self.levels() {
            let mut slowest = Ranking::new();
            level.into_iter().for_each(|client| slowest.add(client, self.mean_ms(client)));
            rows.push(slowest.batches(MAX_IN_ROW));
        }
        let consumers = (0..self.design.consumers.len()).map(Client::Consumer);
        let slowest = consumers.max_by(|&a, &b| self.mean_ms(a).total_cmp(&self.mean_ms(b)));

        let mut nodes = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let below = rows.get(index + 1).map_or(&[][..], Vec::as_slice);
            let node = |members: &Vec<Client>| Node {
                colour: slowest.filter(|it| members.contains(it)).map(|_| colour),
                ..self.node(members, below)
            };
            nodes.push(row.iter().map(node).collect());
        }
        nodes
    }

    /// The box for `members`. It has arrows to the boxes `below`, and names its other receivers.
    fn node(&self, members: &[Client], below: &[Vec<Client>]) -> Node {
        let mut targets = IndexSet::new();
        let mut elsewhere = IndexSet::new();
        for receiver in members.iter().flat_map(|&member| self.receivers(member)) {
            match below.iter().position(|others| others.contains(&receiver)) {
                Some(position) => targets.insert(position),
                None => elsewhere.insert(self.name(receiver)),
            };
        }
        let (name, mut details) = match *members {
            [only] => (self.name(only), self.details(only)),
            _ => (the_other(members.len()), Vec::new()),
        };
        if !elsewhere.is_empty() {
            details.push(format!("sends to {}", format::listed(elsewhere, MAX_IN_ROW)));
        }
        Node { name, details, colour: None, targets: targets.into_iter().collect() }
    }

    fn name(&self, client: Client) -> String {
        match client {
            Client::Producer(index) => self.design.producers[index].name.clone(),
            Client::Consumer(index) => self.design.consumers[index].name.clone(),
        }
    }

    fn details(&self, client: Client) -> Vec<String> {
        let index = match client {
            Client::Producer(index) => {
                return vec![super::labels::producer(&self.design.producers[index])];
            }
            Client::Consumer(index) => index,
        };
        let figures = &self.result.consumers[index];
        let mut line = format!(
            "{}, {}, {}",
            format::optional_millis(figures.latency_ms.mean),
            format::rate(figures.throughput_per_s),
            format::counted(figures.instances as usize, "instance")
        );
        if let Some(resource) = &self.design.consumers[index].uses {
            line += &format!(", uses {resource}");
        }
        vec![line]
    }

    fn mean_ms(&self, client: Client) -> f64 {
        match client {
            Client::Producer(_) => 0.0,
            Client::Consumer(index) => self.result.consumers[index].latency_ms.mean.unwrap_or(0.0),
        }
    }
}
