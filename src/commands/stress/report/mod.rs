//! The report of `stress`. Its serialised types are the JSON that `docs/results.md` describes.

mod conclusion;
mod matrix;
mod sensitivity;

use indexmap::IndexSet;
use serde::Serialize;

use self::sensitivity::SensitivityReport;
use super::{Findings, StressedDesign, words};
use crate::analysis::harm::{Effect, StressResult};
use crate::analysis::search::words as search;

use crate::analysis::troubles::StressKind;
use crate::commands::run::report::assumptions;
use crate::format::{self, millis, number};
use crate::metrics::FaultResult;
use crate::render::answer::{Answer, Offer, Saveable};
use crate::render::document::{Block, Cell, Document, Label, Notice, Table, Tone};
use crate::render::screen::{CommandLine, Problem, Screen};
use crate::render::terminal;
use crate::scenario::{Change, Scenario};
use crate::text::{set_arguments, shell_word, visible};

/// The most names in a sentence.
const MAX_LISTED: usize = 12;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    format: u32,
    scenario: &'a str,
    seed: u64,
    sizes: Sizes,
    /// The first is the headline.
    reasons: Vec<String>,
    designs: Vec<Design<'a>>,
    sensitivity: SensitivityReport<'a>,
    notes: Vec<String>,
    #[serde(skip)]
    input: &'a Scenario,
    #[serde(skip)]
    findings: &'a Findings,
    /// How `run` is called on the same scenario.
    #[serde(skip)]
    command: &'a str,
}

#[derive(Serialize)]
struct Sizes {
    length_ms: f64,
    recovery_ms: f64,
    slow: f64,
    burst: f64,
}

#[derive(Serialize)]
struct Design<'a> {
    name: &'a str,
    works: bool,
    faults: Vec<FaultResult>,
    trials: Vec<Trial<'a>>,
    left_out: usize,
}

#[derive(Serialize)]
struct Trial<'a> {
    kind: StressKind,
    subject: &'a str,
    from_ms: f64,
    to_ms: f64,
    set: &'a [Change],
    hurt: Vec<&'a str>,
    groups_hurt: usize,
    recovery_ms: Option<f64>,
    lost_in_restart: f64,
    duplicates: f64,
    stalls: Option<&'a str>,
    consumers: &'a [Effect],
}

impl<'a> Trial<'a> {
    fn new(tried: &'a StressResult) -> Self {
        let during = &tried.trouble.during;
        Self {
            kind: tried.trouble.kind,
            subject: &tried.trouble.subject,
            from_ms: during.start.since_start().as_millis_f64(),
            to_ms: during.end.since_start().as_millis_f64(),
            set: &tried.set,
            hurt: tried.hurt().map(|effect| effect.consumer.as_str()).collect(),
            groups_hurt: tried.hurt_groups(),
            recovery_ms: tried.recovery_ms,
            lost_in_restart: tried.lost_in_restart,
            duplicates: tried.duplicates,
            stalls: tried.stalls.as_deref(),
            consumers: &tried.effects,
        }
    }
}

impl Answer for Report<'_> {
    fn json(&self) -> impl Serialize {
        self
    }

    /// The evidence, then the answer.
    fn text(&self) -> String {
        let mut document = self.titled();
        self.evidence(&mut document, false);
        document.section("Conclusion", Block::conclusion(&self.reasons));
        terminal::render(&document)
    }

    fn is_unmet(&self) -> bool {
        self.findings.untried() > 0
    }
}

impl Saveable for Report<'_> {
    const JSON: &'static str = "stress.json";

    fn page(&self) -> Document {
        let mut page = self.answer_first(true);
        page.lead_with(matrix::spread(&self.findings.designs));
        page.folded_section("Assumptions", assumptions::blocks(self.input));
        page
    }

    fn summary(&self) -> Document {
        self.answer_first(false)
    }
}

impl<'a> Report<'a> {
    pub fn new(scenario: &'a Scenario, findings: &'a Findings, command: &'a str) -> Self {
        let mut designs = Vec::new();
        for design in &findings.designs {
            let trials = design.trials.iter().map(Trial::new).collect();
            designs.push(Design {
                name: &design.name,
                works: design.failure.is_none(),
                faults: search::faults(design.failure.as_deref()),
                trials,
                left_out: design.left_out,
            });
        }
        let sensitivity =
            SensitivityReport::new(scenario, &findings.sensitivity, !findings.is_interrupted);
        let sizes = scenario.stress;
        Self {
            format: 1,
            scenario: &scenario.name,
            seed: scenario.seed,
            sizes: Sizes {
                length_ms: sizes.length.as_millis_f64(),
                recovery_ms: sizes.recovery.as_millis_f64(),
                slow: sizes.slow,
                burst: sizes.burst,
            },
            reasons: [conclusion::reasons(findings), sensitivity.reasons.clone()].concat(),
            designs,
            sensitivity,
            notes: [conclusion::notes(&findings.designs), findings.notes.clone()].concat(),
            input: scenario,
            findings,
            command,
        }
    }

    pub fn screen(&self, again: &CommandLine) -> Screen {
        let designs = self.findings.designs.iter();
        let worst_of_each = designs.filter_map(|design| Some((design, design.worst()?)));
        let worst = worst_of_each.min_by_key(|(_, tried)| std::cmp::Reverse(tried.severity()));
        let problem = worst.map(|(design, tried)| Problem {
            notice: Notice {
                subject: Some(design.name.as_str().into()),
                title: "The consumer failure that hurts others most".to_owned(),
                text: "This plays it again, and tries the fixes:".to_owned(),
                remedies: Vec::new(),
            },
            command: Some(self.reproduction(design, tried)),
        });
        Screen {
            heading: self.titled(),
            conclusion: self.reasons.clone(),
            table: self.overview(),
            problem,
            notes: self.notes.clone(),
            next: (
                "To search for a design that survives each consumer's failure",
                again.of("advise"),
            ),
        }
    }

    /// The failure that hurts others most in each design, to be played in the scenario itself.
    pub fn offers(&self) -> Vec<Offer> {
        let designs = &self.findings.designs;
        let worst = IndexSet::<String>::from_iter(
            designs.iter().filter_map(StressedDesign::worst).map(matrix::label),
        );
        worst.iter().map(|failure| self.offer(failure)).collect()
    }

    /// Every design gets the `failure`, or their comparison would be unfair.
    fn offer(&self, failure: &str) -> Offer {
        let mut set = IndexSet::new();
        let mut names = Vec::new();
        for design in &self.findings.designs {
            if let Some(tried) = design.trials.iter().find(|tried| matrix::label(tried) == failure)
            {
                // A trial saves on replications, which the scenario should not.
                let changes = tried.set.iter().filter(|change| change.keys != ["replications"]);
                set.extend(changes.map(Change::to_string));
                names.push(format!("`{}`", design.name));
            }
        }
        Offer {
            text: format!(
                "A failure that hurts others: {failure}. To see its charts and fixes, add it to {}, \
                 which also sets the length of the run.",
                format::listed(names, MAX_LISTED)
            ),
            action: "Add to the scenario",
            set: set.into_iter().collect(),
        }
    }

    fn answer_first(&self, in_full: bool) -> Document {
        let mut document = self.titled();
        document.section("Conclusion", Block::conclusion(&self.reasons));
        self.evidence(&mut document, in_full);
        document
    }

    fn titled(&self) -> Document {
        Document::new(self.scenario, search::effort(self.findings.spent, self.seed))
    }

    fn evidence(&self, document: &mut Document, in_full: bool) {
        let designs = &self.findings.designs;
        document.section("Designs", [Block::Table(self.overview())]);
        document.section("What was tried", [Block::List(self.method())]);
        for (index, design) in designs.iter().enumerate() {
            let title = format!("Who suffers in {}", design.name);
            document.folded_section(&title, self.who_suffers(index, design, in_full));
        }
        document.folded_section("Sensitivity", self.sensitivity.blocks(in_full));
        document.section("Notes", [Block::List(self.notes.clone())]);
    }

    fn who_suffers(&self, index: usize, design: &StressedDesign, in_full: bool) -> Vec<Block> {
        let mut blocks = vec![Block::Table(matrix::table(design, self.sizes.recovery_ms))];
        if in_full {
            let commands =
                design.trials.iter().map(|tried| self.reproduction(design, tried)).collect();
            blocks.extend(matrix::chart(index, design).map(Block::Chart));
            blocks.push(Block::Folded(
                "The command for each row".into(),
                vec![Block::Code(commands)],
            ));
        } else if let Some(worst) = design.worst() {
            blocks.push(Block::Code(self.reproduction(design, worst)));
        }
        blocks
    }

    fn method(&self) -> Vec<String> {
        let first = self.findings.designs.iter().flat_map(StressedDesign::consumer_trials).next();
        let from = match first.map(|tried| tried.trouble.during.start.since_start()) {
            Some(start) if start.is_zero() => ", from the start".to_owned(),
            Some(start) => format!(", from {}", millis(start.as_millis_f64())),
            None => String::new(),
        };
        let troubles = words::consumer_troubles(&self.input.stress);
        let burst = number(self.sizes.burst);
        let length = millis(self.sizes.length_ms);
        let recovery = millis(self.sizes.recovery_ms);
        let has_resources = self.input.designs.iter().any(|design| !design.resources.is_empty());
        let resources = if has_resources { "Each resource is slow likewise. " } else { "" };
        let mut trials = self.findings.designs.iter().flat_map(|design| &design.trials);
        let mut floods = String::new();
        if let Some(producer) = trials.find_map(|tried| tried.trouble.copied_producer.as_ref()) {
            floods = format!(
                " In a flood, one tenant {}.",
                words::flooding(&self.input.stress, producer)
            );
        }
        vec![
            format!(
                "Each consumer in turn is {troubles}{from}. Poisoned, it fails every delivery. Deployed, its instances close one after another."
            ),
            format!("{resources}The broker is down for {length}, and comes back with its store."),
            format!(
                "Each producer sends {burst} times as much: for {length}, or over the whole of a batch or trace.{floods}"
            ),
            format!(
                "Figures cover the failure and the {recovery} after it. `[stress]` in the scenario changes these sizes."
            ),
        ]
    }

    fn overview(&self) -> Table {
        let headings = [
            "as written",
            "consumer failures that hurt others",
            "most hurt by one",
            "fails when varied",
        ];
        let mut table = Table::new("", headings);
        for (index, design) in self.findings.designs.iter().enumerate() {
            let as_written = match &design.failure {
                Some(failure) if failure.is_undecided() => Cell::toned("undecided", Tone::Doubtful),
                Some(_) => Cell::toned("fails", Tone::Bad),
                None => Cell::toned("works", Tone::Good),
            };
            let cells = [
                as_written,
                bad_out_of(design.spreading().count(), design.consumer_trials().count()),
                format::count(design.most_hurt() as f64).into(),
                bad_out_of(self.sensitivity.failures(&design.name), self.sensitivity.variations()),
            ];
            table.row(Label::design(index, &design.name), cells);
        }
        table
    }

    fn reproduction(&self, design: &StressedDesign, tried: &StressResult) -> String {
        let command = format!(
            "{} --design {} {}",
            self.command,
            shell_word(&design.name),
            set_arguments(&tried.set)
        );
        format!("# {}\n{}\n", visible(&matrix::label(tried)), visible(&command))
    }
}

/// `2 of 12`, which is good only for none.
fn bad_out_of(bad: usize, all: usize) -> Cell {
    Cell::toned(format!("{bad} of {all}"), if bad > 0 { Tone::Bad } else { Tone::Good })
}
