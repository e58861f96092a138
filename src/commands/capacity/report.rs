//! The report of `capacity`. Its serialised types are the JSON that `docs/results.md` describes.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::bottleneck::{Bottleneck, Suspect};
use super::{Capacity, Fewest, Findings, Unfinished};
use crate::analysis::search::words as search;
use crate::commands::run::report::assumptions;
use crate::format::{self, ABSENT, number};
use crate::metrics::FaultResult;
use crate::render::answer::{Answer, Offer, Saveable};
use crate::render::chart::{Bar, Bars, Chart, palette};
use crate::render::document::{Block, Cell, Document, Label, Notice, Table, Tone};
use crate::render::screen::{CommandLine, Problem, Screen};
use crate::render::terminal;
use crate::scenario::{Change, Scenario, TroubleKind};
use crate::text::set_arguments;

/// The most consumers and designs that the table of instances shows, outside the page.
const FEW: usize = 20;

#[derive(Serialize)]
pub(crate) struct Report<'a> {
    format: u32,
    scenario: &'a str,
    seed: u64,
    requirements: Vec<String>,
    /// The first is the headline.
    reasons: Vec<String>,
    designs: Vec<Design<'a>>,
    notes: &'a [String],
    #[serde(skip)]
    at_least: Option<f64>,
    #[serde(skip)]
    input: &'a Scenario,
    #[serde(skip)]
    findings: &'a Findings,
}

#[derive(Default, Serialize)]
struct Design<'a> {
    name: &'a str,
    works: bool,
    faults: Vec<FaultResult>,
    times: Option<f64>,
    per_s: Option<f64>,
    breaks_at: Option<f64>,
    breaks_first: Option<String>,
    bottleneck: Option<String>,
    relief: Option<&'a [Change]>,
    set: Option<&'a [Change]>,
    counts: Option<&'a IndexMap<String, u32>>,
    destinations: f64,
    threads: f64,
}

impl<'a> Design<'a> {
    /// What breaks it first, and the search with that removed.
    fn limit(&self, again: &CommandLine) -> Option<Problem> {
        let notice = Notice {
            subject: Some(self.name.into()),
            title: "What breaks first".to_owned(),
            text: self.bottleneck.clone()?,
            remedies: Vec::new(),
        };
        let command =
            format!("{} {}", again.on_design("capacity", self.name), set_arguments(self.relief?));
        Some(Problem { notice, command: Some(command) })
    }
    fn new(capacity: &'a Capacity) -> Self {
        let mut design = Self {
            name: &capacity.name,
            works: capacity.today.is_none(),
            faults: search::faults(capacity.today.as_deref()),
            bottleneck: capacity.bottleneck.as_ref().map(bottleneck),
            relief: capacity.bottleneck.as_ref().map(|found| &found.relief[..]),
            counts: capacity.fewest_counts(),
            destinations: capacity.broker.destinations,
            threads: capacity.broker.threads,
            ..Self::default()
        };
        let Some(headroom) = &capacity.headroom else { return design };
        design.times = Some(headroom.times);
        design.per_s = Some(headroom.times * capacity.per_s);
        if let Some((at, failure)) = &headroom.breaks {
            design.breaks_at = Some(*at);
            design.breaks_first = Some(search::how_it_breaks(failure));
            design.set = Some(failure.set());
        }
        design
    }
}

impl Answer for Report<'_> {
    fn json(&self) -> impl Serialize {
        self
    }

    /// The evidence, then the answer.
    fn text(&self) -> String {
        let mut document = self.titled();
        self.evidence(&mut document, FEW);
        document.section("Capacity", Block::conclusion(&self.reasons));
        terminal::render(&document)
    }

    fn is_unmet(&self) -> bool {
        self.at_least.is_some_and(|times| self.findings.holding(times).is_empty())
    }
}

impl Saveable for Report<'_> {
    const JSON: &'static str = "capacity.json";

    fn page(&self) -> Document {
        let mut page = self.answer_first(usize::MAX);
        let mut charts = self.charts().into_iter();
        page.lead_with(charts.next());
        page.folded_section("Charts", charts.map(Block::Chart));
        page.folded_section("Assumptions", assumptions::blocks(self.input));
        page
    }

    fn summary(&self) -> Document {
        self.answer_first(FEW)
    }
}

impl<'a> Report<'a> {
    pub fn new(scenario: &'a Scenario, findings: &'a Findings, at_least: Option<f64>) -> Self {
        let mut reasons = Vec::new();
        if findings.unfinished.is_empty() {
            reasons.extend(at_least.map(|times| gate(findings, times)));
            reasons.extend(headline(&findings.designs));
        } else {
            let finished = findings.designs.len();
            let all = format::counted(scenario.designs.len(), "design");
            reasons
                .push(format!("This is partial: the search was finished for {finished} of {all}."));
        }
        reasons.extend(findings.designs.iter().map(capacity_of));
        reasons.extend(findings.unfinished.iter().map(so_far));
        Self {
            format: 1,
            scenario: &scenario.name,
            seed: scenario.seed,
            requirements: search::requirements(scenario),
            reasons,
            designs: findings.designs.iter().map(Design::new).collect(),
            notes: &findings.notes,
            at_least,
            input: scenario,
            findings,
        }
    }

    pub fn screen(&self, again: &CommandLine) -> Screen {
        let most = self
            .designs
            .iter()
            .max_by(|one, other| one.times.unwrap_or(0.0).total_cmp(&other.times.unwrap_or(0.0)));
        let next = match most {
            Some(design) if design.works => {
                ("To see which failures it survives", again.on_design("stress", design.name))
            }
            _ => ("To search for a design that works", again.of("advise")),
        };
        Screen {
            heading: self.titled(),
            conclusion: self.reasons.clone(),
            table: self.overview(),
            problem: most.and_then(|design| design.limit(again)),
            notes: self.notes.to_vec(),
            next,
        }
    }

    /// The removal of each design's bottleneck.
    pub fn offers(&self) -> Vec<Offer> {
        let mut offers = Vec::new();
        for design in &self.designs {
            if let (Some(bottleneck), Some(relief)) = (&design.bottleneck, design.relief) {
                offers.push(Offer {
                    text: format!("`{}`. {bottleneck}", design.name),
                    action: "Apply",
                    set: relief.iter().map(Change::to_string).collect(),
                });
            }
        }
        offers
    }

    fn answer_first(&self, limit: usize) -> Document {
        let mut document = self.titled();
        document.section("Capacity", Block::conclusion(&self.reasons));
        self.evidence(&mut document, limit);
        document
    }

    fn titled(&self) -> Document {
        Document::new(self.scenario, search::effort(self.findings.spent, self.seed))
    }

    fn evidence(&self, document: &mut Document, limit: usize) {
        let mut causes = Vec::new();
        for design in &self.designs {
            let cause = match &design.bottleneck {
                Some(bottleneck) => bottleneck,
                None if design.breaks_at.is_some() => {
                    "No one change that was tried lets it take more."
                }
                None => continue,
            };
            causes.push(format!("`{}`. {cause}", design.name));
        }
        document.section("Requirements", [Block::List(self.requirements.clone())]);
        document.section("Designs", [Block::Table(self.overview())]);
        document.section("What breaks first", [Block::List(causes)]);
        document.section("The fewest instances for today's traffic", self.instances(limit));
        document.section("Notes", [Block::List(self.notes.to_vec())]);
    }

    fn overview(&self) -> Table {
        let mut table =
            Table::new("", ["capacity", "mean rate there", "destinations", "threads today"]);
        for (index, design) in self.findings.designs.iter().enumerate() {
            let mut cells = match &design.headroom {
                Some(headroom) => {
                    let tone = if headroom.times < 1.0 { Tone::Bad } else { Tone::Plain };
                    vec![
                        Cell::toned(search::times(headroom), tone),
                        format::rate(headroom.times * design.per_s).into(),
                    ]
                }
                None => vec![ABSENT.into(), ABSENT.into()],
            };
            cells.push(format::count(design.broker.destinations).into());
            cells.push(format::count(design.broker.threads).into());
            table.row(Label::design(index, &design.name), cells);
        }
        table
    }

    fn instances(&self, limit: usize) -> Vec<Block> {
        let designs = &self.findings.designs;
        let mut consumers = IndexSet::<&String>::new();
        let mut labels = Vec::new();
        for (index, design) in designs.iter().enumerate() {
            consumers.extend(design.written.keys());
            labels.push(Label::design(index, &design.name));
        }
        // The longer of the two lists goes down the page.
        let mut table;
        if consumers.len() < designs.len() {
            table = Table::new("", consumers.iter().copied());
            for (label, design) in labels.into_iter().zip(designs).take(limit) {
                table.row(label, consumers.iter().map(|consumer| count_cell(design, consumer)));
            }
        } else {
            table = Table::new("", labels);
            for consumer in consumers.iter().take(limit) {
                table.row(*consumer, designs.iter().map(|design| count_cell(design, consumer)));
            }
        }
        table.explain('×', "Containers, times the most invokers of each.");
        if consumers.len().max(designs.len()) > limit {
            table.footnotes.push("The JSON has the rest.".to_owned());
        }
        vec![
            Block::Table(table),
            Block::List(designs.iter().filter_map(caveat_on_counts).collect()),
        ]
    }

    fn charts(&self) -> Vec<Chart> {
        let mut capacities = Vec::new();
        let mut threads = Vec::new();
        for (index, design) in self.findings.designs.iter().enumerate() {
            let bar = |value, text| Bar {
                name: design.name.clone(),
                colour: palette::design(index),
                value,
                text,
            };
            if let Some(headroom) = &design.headroom {
                let rate = format::rate(headroom.times * design.per_s);
                capacities
                    .push(bar(headroom.times, format!("{}, {rate}", search::times(headroom))));
            }
            threads.push(bar(design.broker.threads, format::count(design.broker.threads)));
        }
        let mut charts = Vec::new();
        if !capacities.is_empty() {
            let bars = Bars { groups: vec![("times today's traffic".to_owned(), capacities)] };
            let caption = "The most traffic at which each design meets the requirements.";
            charts.push(Chart::new("capacity", "Capacity", caption, bars));
        }
        if !threads.is_empty() {
            let bars = Bars { groups: vec![("threads".to_owned(), threads)] };
            let caption = "The peak at today's traffic, without those of connections.";
            charts.push(Chart::new("threads", "Broker threads", caption, bars));
        }
        charts
    }
}

fn count_cell(design: &Capacity, consumer: &str) -> Cell {
    let Some(count) = design.fewest_counts().and_then(|counts| counts.get(consumer)) else {
        return ABSENT.into();
    };
    let show = |count: u32| match design.containers[consumer] {
        1 => count.to_string(),
        containers => format!("{containers} × {count}"),
    };
    let cell = Cell::from(show(*count));
    let written = design.written[consumer];
    if *count == written { cell } else { cell.aside(&format!(" (has {})", show(written))) }
}

fn bottleneck(found: &Bottleneck) -> String {
    let consumers =
        |names: &[String]| format::listed(names.iter().map(|name| format!("`{name}`")), FEW);
    let cause = match &found.suspect {
        Suspect::Instances(names) => format!("too few instances of {}.", consumers(names)),
        Suspect::Diagnosed { summary, times } => {
            format!("{summary} Those figures are at {}.", traffic(*times))
        }
        Suspect::Resource { name, needs_instances: true } => format!(
            "the resource `{name}`, which has no slot to spare, and then too few instances to use more."
        ),
        Suspect::Resource { name, .. } => format!(
            "the resource `{name}`, which has no slot to spare. More instances would only wait for one."
        ),
        Suspect::Trouble(TroubleKind::Crashed) => {
            "the times when a consumer has crashed.".to_owned()
        }
        Suspect::Trouble(kind) => format!("the times when a consumer is {}.", kind.key()),
        Suspect::Restarts => "the times when the broker is down.".to_owned(),
        Suspect::Service(names) => {
            format!("the time that {} takes for a message.", consumers(names))
        }
        Suspect::BrokerCosts => "the broker's processor time.".to_owned(),
    };
    format!(
        "The bottleneck: {cause} With `{}` it works at {}, and perhaps beyond.",
        set_arguments(&found.relief),
        traffic(found.works_at)
    )
}

fn traffic(times: f64) -> String {
    match times {
        1.0 => "today's traffic".to_owned(),
        _ => format!("{} times today's traffic", number(times)),
    }
}

fn caveat_on_counts(design: &Capacity) -> Option<String> {
    let name = &design.name;
    match &design.fewest {
        Fewest::Found { with_other_seed: Some(failure), .. } => {
            let how = search::shortcoming(failure);
            Some(format!("Do not rely on the counts for `{name}`: with another seed it {how}."))
        }
        Fewest::NoneWork { failure, diagnoses } => {
            let how = search::shortcoming(failure);
            let mut text =
                format!("No count that was tried makes `{name}` work. With plenty it {how}.");
            if let Some(cause) = search::diagnosis(diagnoses) {
                text += &format!(" {cause}");
            }
            Some(text)
        }
        _ => None,
    }
}

fn names(designs: &[&Capacity]) -> String {
    format::listed(designs.iter().map(|design| format!("`{}`", design.name)), FEW)
}

/// The answer to `--at-least`.
fn gate(findings: &Findings, times: f64) -> String {
    match &findings.holding(times)[..] {
        [] => format!("No design sustains {} times today's traffic.", number(times)),
        holding => {
            format!("{} times today's traffic is sustained by {}.", number(times), names(holding))
        }
    }
}

fn capacity_of(design: &Capacity) -> String {
    let name = &design.name;
    match &design.headroom {
        Some(headroom) if headroom.times == 0.0 => {
            let today = design.today.as_deref().map(search::shortcoming).unwrap_or_default();
            format!("`{name}` works at no traffic that was tried. At today's it {today}.")
        }
        Some(headroom) => format!("`{name}` {}", search::headroom(headroom)),
        None => {
            let rate = format::rate(design.per_s);
            let text =
                format!("`{name}` has only closed loops, which send what it can take: {rate}.");
            match &design.today {
                Some(failure) => format!("{text} It {}.", search::shortcoming(failure)),
                None => text,
            }
        }
    }
}

fn so_far(Unfinished { name, bounds }: &Unfinished) -> String {
    let mut text = format!("The search for `{name}` was interrupted.");
    if bounds.times > 0.0 {
        text += &format!(" It sustains at least {} times today's traffic.", number(bounds.times));
    }
    if let Some((at, failure)) = &bounds.breaks {
        text += &format!(
            " At {} times today's traffic it {}.",
            number(*at),
            search::shortcoming(failure)
        );
    }
    text
}

/// Where there are several designs: those that hold the most, to within the precision of the search.
fn headline(designs: &[Capacity]) -> Option<String> {
    const ALIKE: f64 = 0.95;
    let headrooms = designs.iter().filter_map(|design| design.headroom.as_ref());
    let most = headrooms.map(|headroom| headroom.times).reduce(f64::max)?;
    if designs.len() == 1 {
        return None;
    }
    if most < 1.0 {
        return Some("No design sustains today's traffic.".to_owned());
    }
    let mut best = Vec::new();
    let mut never_broke = true;
    for design in designs {
        if let Some(headroom) = &design.headroom
            && headroom.times >= ALIKE * most
        {
            best.push(design);
            never_broke &= headroom.breaks.is_none();
        }
    }
    let (sustain, about) = if best.len() == 1 { ("sustains", "") } else { ("sustain", "about ") };
    let about = if never_broke { "at least " } else { about };
    Some(format!(
        "{} {sustain} the most: {about}{} times today's traffic.",
        names(&best),
        number(most)
    ))
}
