//! A document as one HTML file: no scripts, and nothing fetched from anywhere.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::{Chart, palette};
use super::document::{Block, Cell, Document, Label, Notice, Row, Section, Table, Tone};
use super::folder::file_stem;
use crate::text::{code_spans, visible};

pub(crate) const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
/// A chart is laid out for a desk and again for a phone, where scaling would shrink its text away.
const WIDE_CHART_PX: f64 = 880.0;
const NARROW_CHART_PX: f64 = 350.0;

pub(crate) fn render(document: &Document) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                // Without an icon of its own, a browser would ask the server for one.
                link rel="icon" href="data:,";
                title { (visible(&document.title)) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    h1 { (visible(&document.title)) }
                    p { (visible(&document.subtitle)) }
                    nav {
                        @for section in &document.sections {
                            a href={ "#" (anchor(&section.title)) } { (visible(&section.title)) }
                        }
                    }
                }
                main { (sections(&document.sections)) }
                footer { "Made by brokersim " (env!("CARGO_PKG_VERSION")) "." }
            }
        }
    };
    page.into_string() + "\n"
}

pub(crate) fn sections(sections: &[Section]) -> Markup {
    html! {
        @for section in sections {
            section id=(anchor(&section.title)) {
                @if section.is_folded {
                    details {
                        summary { h2 { (visible(&section.title)) } }
                        (blocks(&section.blocks))
                    }
                } @else {
                    h2 { (visible(&section.title)) }
                    (blocks(&section.blocks))
                }
            }
        }
    }
}

fn anchor(title: &str) -> String {
    file_stem(title).to_lowercase()
}

pub(crate) fn blocks(blocks: &[Block]) -> Markup {
    html! { @for one in blocks { @if !one.is_empty() { (block(one)) "\n" } } }
}

fn block(block: &Block) -> Markup {
    match block {
        Block::Conclusion { headline, reasons } => html! {
            div.conclusion { p { (prose(headline)) } (list(reasons)) }
        },
        Block::Paragraph(text) => html! { p { (prose(text)) } },
        Block::Code(text) => html! { pre { @for line in text.lines() { (visible(line)) "\n" } } },
        Block::List(items) => list(items),
        Block::Notices(notices) => html! { @for one in notices { (notice(one)) } },
        Block::Table(content) => table(content),
        Block::Chart(content) => chart(content),
        Block::Titled(title, inner) => html! { h3 { (visible(title)) } (blocks(inner)) },
        Block::Folded(title, inner) => html! {
            details { summary { (visible(title)) } (blocks(inner)) }
        },
    }
}

pub(crate) fn prose(text: &str) -> Markup {
    html! {
        @for (part, is_code) in code_spans(&visible(text)) {
            @if is_code { code { (part) } } @else { (part) }
        }
    }
}

fn list(items: &[String]) -> Markup {
    html! { @if !items.is_empty() { ul { @for item in items { li { (prose(item)) } } } } }
}

fn label(label: &Label) -> Markup {
    html! {
        @if let Some(index) = label.design {
            span.swatch style={ "background:" (palette::css(palette::design(index))) } {}
        }
        (visible(&label.text))
    }
}

fn notice(notice: &Notice) -> Markup {
    html! {
        article.notice {
            div.heading {
                h4 { (prose(&notice.title)) }
                @if let Some(subject) = &notice.subject { span { (label(subject)) } }
            }
            p { (prose(&notice.text)) }
            @if !notice.remedies.is_empty() { p.lead-in { "What to change" } }
            (list(&notice.remedies))
        }
    }
}

fn table(table: &Table) -> Markup {
    // Each figure has a second cell for its aside, which keeps the figures in line.
    let span = 1 + 2 * table.columns.len();
    html! {
        div.scrolls tabindex="0" {
            table.prose[table.prose].slim[table.columns.len() < 3] {
                thead { tr {
                    th { (visible(&table.corner)) }
                    @for column in &table.columns { th scope="col" { (label(column)) } td.aside {} }
                } }
                tbody {
                    @for row in &table.rows {
                        @match row {
                            Row::Group(heading) => tr.group { th colspan=(span) { span { (label(heading)) } } },
                            Row::Cells(name, cells) => tr {
                                th scope="row" { (label(name)) }
                                @for one in cells { (cell(one)) }
                            },
                        }
                        "\n"
                    }
                }
            }
        }
        @for footnote in &table.footnotes { p.footnote { (prose(footnote)) } }
    }
}

fn cell(cell: &Cell) -> Markup {
    let class = match cell.tone {
        Tone::Plain => None,
        Tone::Good => Some("good"),
        Tone::Doubtful => Some("doubtful"),
        Tone::Bad => Some("bad"),
    };
    html! { td class=[class] { (visible(&cell.text)) } td.aside { (visible(&cell.aside)) } }
}

fn chart(chart: &Chart) -> Markup {
    html! {
        figure {
            figcaption { h3 { (visible(&chart.title)) } p { (visible(&chart.caption)) } }
            div.wide { (PreEscaped(chart.inline_svg(WIDE_CHART_PX))) }
            div.narrow { (PreEscaped(chart.inline_svg(NARROW_CHART_PX))) }
        }
    }
}
