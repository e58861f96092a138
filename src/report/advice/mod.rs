//! The report of `advise`.

mod deploy;
mod sentences;
mod settings;
mod worded;

use std::path::Path;

use self::worded::Headroom;
pub(crate) use self::worded::{Advice, Choice};
use super::chart::{Bar, Bars, Chart, Fonts, palette};
use super::document::{Block, Cell, Document, Label, Table, Tone};
use super::folder::{Files, Folder};
use super::markdown;
use super::run::{assumptions, diagram};
use crate::Result;
use crate::format;
use crate::study::advise::Deployment;

const DIAGRAM: &str = "recommended";
const HEADROOM: &str = "headroom";
const JSON: &str = "advice.json";
const SUMMARY: &str = "summary.md";
const SCENARIO: &str = "recommended.toml";
const SELECTORS: &str = "selectors.txt";

/// How many layouts and destinations the terminal and the summary show, and how many the page does.
const FEW: usize = 6;
const MANY: usize = 30;

/// The evidence, then the answer.
pub(crate) fn brief(advice: &Advice) -> Document {
    let mut document = titled(advice);
    document.section("Requirements", [Block::List(advice.requirements.clone())]);
    document.section("Layouts", layouts(advice, FEW));
    document.section("To deploy", advice.deployment.iter().flat_map(|it| deploy::blocks(it, FEW)));
    document.section("Notes", [Block::List(advice.notes.clone())]);
    document.section("Advice", conclusion(advice));
    document
}

/// A folder that is known to take the advice.
pub(crate) struct Output {
    folder: Folder,
    png: bool,
}

impl Output {
    pub fn open(path: &Path, png: bool) -> Result<Self> {
        let mut names = super::page_names([DIAGRAM, HEADROOM].map(str::to_owned), png);
        names.extend([JSON, SUMMARY, SCENARIO, SELECTORS].map(str::to_owned));
        names.extend(settings::FILES.map(str::to_owned));
        Ok(Self { folder: Folder::open(path, &names)?, png })
    }

    /// Returns a warning if the PNG charts lack a font.
    pub fn write(&self, advice: &Advice) -> Result<Option<String>> {
        let mut fonts = Fonts::default();
        let mut files: Files = super::page(&page(advice), self.png.then_some(&mut fonts));
        let mut texts = vec![
            (JSON, super::json(advice)),
            (SUMMARY, markdown::render(&answer_first(advice, FEW))),
        ];
        if let Some(deployment) = &advice.deployment {
            texts.push((SCENARIO, deploy::scenario(deployment)));
            texts.push((SELECTORS, deploy::selectors(deployment)));
            texts.push(settings::file(deployment));
        }
        files.extend(texts.into_iter().map(|(name, text)| (name.to_owned(), text.into_bytes())));
        self.folder.write(&files)?;
        Ok(fonts.warning())
    }
}

fn answer_first(advice: &Advice, limit: usize) -> Document {
    let mut document = titled(advice);
    let asked =
        Block::Titled("Requirements".into(), vec![Block::List(advice.requirements.clone())]);
    document.section("Advice", conclusion(advice).into_iter().chain([asked]));
    document.section("Layouts", layouts(advice, limit));
    document
        .section("To deploy", advice.deployment.iter().flat_map(|it| deploy::blocks(it, limit)));
    document.section("Notes", [Block::List(advice.notes.clone())]);
    document
}

fn page(advice: &Advice) -> Document {
    let mut document = answer_first(advice, MANY);
    let picture = advice
        .deployment
        .as_ref()
        .zip(advice.recommended.as_ref())
        .and_then(|(it, choice)| picture(it, choice));
    document.section("Charts", picture.into_iter().chain(headroom_chart(advice)).map(Block::Chart));
    document.section(
        "Assumptions",
        advice.deployment.iter().flat_map(|it| assumptions::blocks(&it.scenario)),
    );
    document
}

fn titled(advice: &Advice) -> Document {
    let (layouts, runs) = (
        format::counted(advice.layouts_searched, "layout"),
        format::counted(advice.runs as usize, "run"),
    );
    let subtitle = format!("{layouts} searched in {runs}, seed {}", advice.seed);
    Document { title: advice.scenario.clone(), subtitle, sections: Vec::new() }
}

fn conclusion(advice: &Advice) -> Option<Block> {
    let (headline, reasons) = advice.reasons.split_first()?;
    Some(Block::Conclusion { headline: headline.clone(), reasons: reasons.to_vec() })
}

fn ranked(advice: &Advice) -> impl Iterator<Item = &Choice> {
    advice.recommended.iter().chain(&advice.runners_up)
}

fn layouts(advice: &Advice, limit: usize) -> Vec<Block> {
    let mut table = Table::new(
        "",
        ["outcome", "instances", "destinations", "changed settings", "p99", "headroom"],
    );
    for (place, choice) in ranked(advice).take(limit).enumerate() {
        let outcome = match (choice.meets_requirements, &choice.why_it_lost) {
            (false, _) => Cell::toned("fails", Tone::Bad),
            (true, None) => Cell::toned("best", Tone::Good),
            (true, Some(_)) => "works".into(),
        };
        let figures = [
            format::count(choice.instances as f64),
            format::count(choice.destinations as f64),
            choice.changed_settings.len().to_string(),
            format::optional_millis(
                choice.result.as_ref().and_then(|result| result.latency_ms.p99),
            ),
            choice.headroom.as_ref().map_or_else(|| format::ABSENT.to_owned(), times),
        ];
        table.row(
            Label::design(place, &choice.name),
            [outcome].into_iter().chain(figures.map(Cell::from)),
        );
    }
    let hidden = ranked(advice).count().saturating_sub(limit);
    table.footnotes.extend(
        (hidden > 0).then(|| format!("The JSON has {} more.", format::counted(hidden, "layout"))),
    );
    vec![Block::Table(table), Block::List(ranked(advice).take(limit).filter_map(defeat).collect())]
}

fn defeat(choice: &Choice) -> Option<String> {
    let headroom =
        choice.headroom.as_ref().and_then(|it| it.breaks_at.zip(it.breaks_first.as_ref()));
    let limit = headroom
        .map(|(at, what)| format!(" At {} times today's traffic it {what}.", format::number(at)));
    Some(format!(
        "`{}` ({}). {}{}",
        choice.name,
        choice.layout,
        choice.why_it_lost.as_ref()?,
        limit.unwrap_or_default()
    ))
}

fn times(headroom: &Headroom) -> String {
    format!(
        "{}{}×",
        if headroom.breaks_at.is_none() { "≥" } else { "" },
        format::number(headroom.times)
    )
}

fn picture(deployment: &Deployment, choice: &Choice) -> Option<Chart> {
    let chart = diagram::chart(
        0,
        &deployment.scenario.designs[0],
        &deployment.topology,
        choice.result.as_ref()?,
    );
    Some(Chart { name: DIAGRAM.to_owned(), ..chart })
}

fn headroom_chart(advice: &Advice) -> Option<Chart> {
    let bar = |(place, choice): (usize, &Choice)| {
        let headroom = choice.headroom.as_ref()?;
        let text = format!(
            "{} with {}",
            times(headroom),
            format::counted(choice.instances as usize, "instance")
        );
        Some(Bar {
            name: choice.name.clone(),
            colour: palette::design(place),
            value: headroom.times,
            text,
        })
    };
    let bars: Vec<_> = ranked(advice).enumerate().filter_map(bar).collect();
    let caption = "Each finalist has the fewest instances that work today, so more instances buy more headroom.";
    (!bars.is_empty()).then(|| {
        Chart::new(
            HEADROOM,
            "Headroom",
            caption,
            Bars { groups: vec![("times today's traffic".into(), bars)] },
        )
    })
}
