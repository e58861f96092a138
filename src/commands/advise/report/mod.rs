//! The report of `advise`.

mod deploy;
mod frontier;
pub(super) mod json;
mod sentences;
mod settings;
mod trade_off;

use self::json::Json;
use super::Aim;
use super::advice::{Advice, Choice};
use crate::analysis::search::words as search;
use crate::commands::run::report::{assumptions, diagram};
use crate::format;
use crate::render::answer::{Answer, Offer, Saveable};
use crate::render::chart::{Bar, Bars, Chart, palette};
use crate::render::document::{Block, Cell, Document, Label, Table, Tone};
use crate::render::screen::{CommandLine, Screen};
use crate::render::terminal;
use crate::scenario::{Change, Scenario};
use crate::text::shell_word;

const SCENARIO: &str = "recommended.toml";
const SELECTORS: &str = "selectors.txt";

/// How many layouts and destinations the terminal and the summary show.
const MAX_IN_BRIEF: usize = 6;
/// How many layouts and destinations the page shows.
const MAX_ON_PAGE: usize = 30;

impl Answer for Advice {
    fn json(&self) -> impl serde::Serialize {
        Json::of(self)
    }

    /// In a terminal the last lines stay in view, so the evidence comes first and the answer last.
    fn text(&self) -> String {
        let mut document = titled(self);
        document.section("Requirements", [requirements(self)]);
        document.section("Layouts", layout_blocks(self, MAX_IN_BRIEF));
        document.section("Frontier", [Block::Table(frontier::table(self))]);
        document.section(trade_off::TITLE, [Block::Table(trade_off::table(self))]);
        add_deployment_and_notes(&mut document, self, MAX_IN_BRIEF);
        document.section("Advice", [conclusion(self)]);
        terminal::render(&document)
    }

    fn is_unmet(&self) -> bool {
        self.outcome.is_err()
    }
}

impl Saveable for Advice {
    const JSON: &'static str = "advice.json";
    const DATA_FILES: &'static [&'static str] = &[
        SCENARIO,
        SELECTORS,
        deploy::ROUTING_TABLE,
        settings::POLICY,
        settings::ADDRESS_SETTINGS,
        settings::MQSC,
        settings::BROKER_WIDE,
    ];

    fn page(&self) -> Document {
        let mut document = answer_first(self, MAX_ON_PAGE);
        let charts = [headroom_chart(self), frontier::chart(self), deployment_chart(self)];
        let mut charts = charts.into_iter().flatten();
        document.lead_with(trade_off::chart(self).or_else(|| charts.next()));
        document.folded_section("Charts", charts.map(Block::Chart));
        if let Some(deployment) = self.deployment() {
            document.folded_section("Assumptions", assumptions::blocks(&deployment.scenario));
        }
        document
    }

    fn summary(&self) -> Document {
        answer_first(self, MAX_IN_BRIEF)
    }

    fn data_files(&self) -> Vec<(&'static str, Vec<u8>)> {
        let Some(deployment) = self.deployment() else { return Vec::new() };
        let mut texts = vec![
            (SCENARIO, deploy::scenario(deployment)),
            (SELECTORS, deploy::selectors(deployment)),
        ];
        texts.extend(settings::files(deployment));
        let mut files =
            Vec::from_iter(texts.into_iter().map(|(name, text)| (name, text.into_bytes())));
        files.extend(deploy::routing_table(deployment).map(|table| (deploy::ROUTING_TABLE, table)));
        files
    }
}

impl Advice {
    /// The recommendation as one more design of `scenario`, under a name that no other has.
    pub(super) fn offer(&self, scenario: &Scenario) -> Option<Offer> {
        let deployment = self.deployment()?;
        let mut name = deployment.design().name.clone();
        while scenario.designs.iter().any(|design| design.name == name) {
            name += "-advised";
        }
        let recommended: toml::Table = deployment.toml.parse().ok()?;
        let mut design = recommended.get("design")?.get(0)?.clone();
        design["name"] = name.as_str().into();
        Some(Offer {
            text: format!("The advice can stand beside your designs, as `{name}`."),
            action: "Add the design",
            set: vec![Change::new(["design", &name], design).to_string()],
        })
    }
    /// `start` is the design that the user had the search start from.
    pub(super) fn screen(&self, again: &CommandLine, start: Option<&str>) -> Screen {
        let mut search = start.map_or(again.of("advise"), |name| again.on_design("advise", name));
        if !self.aim.isolation {
            search += " --cheapest";
        } else if self.aim.headroom != Aim::USUAL_HEADROOM {
            search += &format!(" --headroom {}", self.aim.headroom);
        }
        let next = match (&self.outcome, &again.out) {
            (Err(_), _) => ("To see what goes wrong, and try fixes", again.of("run")),
            (Ok(_), None) => {
                ("To write the broker's settings and the design", search + " --out advice")
            }
            (Ok(_), Some(folder)) => {
                let file = folder.join(SCENARIO);
                (
                    "To run the design",
                    format!("brokersim run {}", shell_word(&file.to_string_lossy())),
                )
            }
        };
        let table = if self.trade_off.is_empty() {
            layouts(self, MAX_IN_BRIEF).0
        } else {
            trade_off::table(self)
        };
        Screen {
            heading: titled(self),
            conclusion: sentences::reasons(self),
            table,
            problem: None,
            notes: self.notes.iter().map(sentences::note).collect(),
            next,
        }
    }
}

fn answer_first(advice: &Advice, limit: usize) -> Document {
    let mut document = titled(advice);
    let asked = Block::Titled("Requirements".into(), vec![requirements(advice)]);
    document.section("Advice", [conclusion(advice), asked]);
    document.section(trade_off::TITLE, [Block::Table(trade_off::table(advice))]);
    document.folded_section("Frontier", [Block::Table(frontier::table(advice))]);
    document.folded_section("Layouts", layout_blocks(advice, limit));
    add_deployment_and_notes(&mut document, advice, limit);
    document
}

fn titled(advice: &Advice) -> Document {
    let layouts = format::counted(advice.layouts_searched, "layout");
    let effort = search::effort(advice.spent, advice.scenario.seed);
    Document::new(advice.scenario.name.as_str(), format!("{layouts} searched in {effort}"))
}

fn add_deployment_and_notes(document: &mut Document, advice: &Advice, limit: usize) {
    if let Some(deployment) = advice.deployment() {
        document.section("To deploy", deploy::blocks(deployment, limit));
    }
    document.section("Notes", [Block::List(advice.notes.iter().map(sentences::note).collect())]);
}

fn requirements(advice: &Advice) -> Block {
    Block::List(sentences::requirements(advice))
}

fn conclusion(advice: &Advice) -> Block {
    let mut reasons = sentences::reasons(advice);
    Block::Conclusion { headline: reasons.remove(0), reasons }
}

fn layout_blocks(advice: &Advice, limit: usize) -> [Block; 2] {
    let (table, rejections) = layouts(advice, limit);
    [Block::Table(table), Block::List(rejections)]
}

/// A table of the best layouts, and why each was rejected.
fn layouts(advice: &Advice, limit: usize) -> (Table, Vec<String>) {
    let headings = ["outcome", "instances", "destinations", "changed settings", "p99", "headroom"];
    let mut table = Table::new("", headings);
    let mut rejections = Vec::new();
    let ranked = advice.ranked();
    for (place, choice) in ranked.iter().take(limit).enumerate() {
        table.row(Label::design(place, &choice.name), layout_cells(choice));
        if let Some(rejection) = &choice.rejection {
            let layout = sentences::layout(&choice.layout);
            let reason = sentences::rejection(rejection);
            rejections.push(format!("`{}` ({layout}). {reason}", choice.name));
        }
    }
    if ranked.len() > limit {
        table.footnotes.push(format!("The JSON has {} more.", ranked.len() - limit));
    }
    (table, rejections)
}

fn outcome(choice: &Choice) -> Cell {
    if !choice.meets_requirements {
        Cell::toned("fails", Tone::Bad)
    } else if choice.rejection.is_none() {
        Cell::toned("best", Tone::Good)
    } else {
        "works".into()
    }
}

fn layout_cells(choice: &Choice) -> [Cell; 6] {
    let p99_ms = choice.result.as_ref().and_then(|result| result.latency_ms.p99);
    [
        outcome(choice),
        format::count(choice.instances as f64).into(),
        format::count(choice.destinations as f64).into(),
        choice.changed_settings.len().to_string().into(),
        format::optional_millis(p99_ms).into(),
        headroom_text(choice).into(),
    ]
}

fn headroom_text(choice: &Choice) -> String {
    choice.headroom.as_ref().map_or(format::ABSENT.to_owned(), search::times)
}

/// `1 instance`, `7 instances`.
fn instances(count: u64) -> String {
    format::counted(count as usize, "instance")
}

fn deployment_chart(advice: &Advice) -> Option<Chart> {
    let deployment = advice.deployment()?;
    let result = advice.recommended()?.result.as_ref()?;
    let chart = diagram::chart(0, &deployment.scenario.designs[0], &deployment.topology, result);
    Some(Chart { name: "recommended".to_owned(), ..chart })
}

fn headroom_chart(advice: &Advice) -> Option<Chart> {
    let mut bars = Vec::new();
    for (place, choice) in advice.ranked().into_iter().enumerate() {
        let Some(headroom) = &choice.headroom else { continue };
        let mut text = format!("{} with {}", search::times(headroom), instances(choice.instances));
        if !choice.changed_settings.is_empty() {
            text +=
                &format!(", {}", format::counted(choice.changed_settings.len(), "changed setting"));
        }
        let outcome = outcome(choice).text;
        let colour = if choice.meets_requirements { palette::design(place) } else { palette::RULE };
        bars.push(Bar {
            name: format!("{} ({outcome})", choice.name),
            colour,
            value: headroom.times,
            text,
        });
    }
    if bars.is_empty() {
        return None;
    }
    let caption = "Each finalist has the fewest instances that give the headroom asked for. A grey one fails another requirement.";
    let groups = vec![("times today's traffic".into(), bars)];
    Some(Chart::new("headroom", "Headroom", caption, Bars { groups }))
}
