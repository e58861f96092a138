//! A document as plain text, in 100 columns.

mod table;

use super::document::{Block, Document, Notice};
use crate::text::{columns, visible, wrap};

/// The columns of the terminal that a line may fill.
const WIDTH: usize = 100;

pub(crate) fn render(document: &Document) -> String {
    let mut lines = hanging("", &document.title);
    lines.extend(hanging("", &document.subtitle));
    for section in &document.sections {
        let title = visible(&section.title);
        let rule = "─".repeat(WIDTH.saturating_sub(columns(&title) + 4));
        lines.extend([String::new(), format!("── {title} {rule}")]);
        lines.extend(blocks(&section.blocks));
    }
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

fn blocks(blocks: &[Block]) -> Vec<String> {
    let mut parts = Vec::from_iter(blocks.iter().filter(|one| !one.is_empty()).map(block));
    parts.retain(|lines| !lines.is_empty());
    spaced(&parts)
}

/// The lines of `parts`, with an empty line between one part and the next.
fn spaced(parts: &[Vec<String>]) -> Vec<String> {
    parts.join(&String::new())
}

fn block(block: &Block) -> Vec<String> {
    match block {
        Block::Conclusion { headline, reasons } => {
            [hanging("", headline), list("- ", reasons)].concat()
        }
        Block::Paragraph(text) => hanging("", text),
        Block::Code(text) => text.lines().map(|line| format!("  {}", visible(line))).collect(),
        Block::List(items) => list("- ", items),
        Block::Notices(notices) => spaced(&Vec::from_iter(notices.iter().map(notice))),
        Block::Table(content) => table::render(content),
        Block::Chart(_) => Vec::new(),
        Block::Titled(title, inner) | Block::Folded(title, inner) => {
            [hanging("", title), blocks(inner)].concat()
        }
    }
}

fn list(bullet: &str, items: &[String]) -> Vec<String> {
    items.iter().flat_map(|item| hanging(bullet, item)).collect()
}

fn notice(notice: &Notice) -> Vec<String> {
    let mut lines = hanging("", &notice.heading());
    lines.extend(hanging("  ", &notice.text));
    lines.extend(list("  → ", &notice.remedies));
    lines
}

/// `text` after `prefix`, with its further lines indented to match.
fn hanging(prefix: &str, text: &str) -> Vec<String> {
    let indent = " ".repeat(columns(prefix));
    let mut lines = wrap(&visible(text), WIDTH - indent.len());
    for (index, line) in lines.iter_mut().enumerate() {
        line.insert_str(0, if index == 0 { prefix } else { &indent });
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::run::report as run;
    use crate::commands::run::report::samples;
    use crate::metrics::RunResult;

    fn comparison(result: &RunResult) -> String {
        render(&run::in_full(result))
    }

    #[test]
    fn any_result_fits_the_width_and_has_no_control_characters() {
        for (designs, consumers) in [(0, 0), (1, 1), (3, 4), (8, 1000)] {
            for name in ["a", "每个消费者一个队列", "\x1b[2J\r\n", &"long-name".repeat(20)]
            {
                let text = comparison(&samples::result(name, designs, consumers));
                for line in text.lines() {
                    assert!(columns(line) <= WIDTH, "too wide: {line}");
                    assert!(!line.contains(char::is_control), "{line:?}");
                }
            }
        }
    }

    #[test]
    fn a_thousand_consumers_come_down_to_the_worst_few_and_the_rest() {
        let text = comparison(&samples::result("x", 2, 1000));
        assert!(text.contains("x-consumer-999\n") && !text.contains("x-consumer-500"), "{text}");
        assert!(text.contains("the other 995"), "{text}");
    }

    #[test]
    fn a_diagnosis_that_designs_share_is_told_once() {
        let text = comparison(&samples::result("x", 2, 1));
        assert!(text.contains("x-0, x-1: Page window blocked, from 1.5 s\n  x waits."), "{text}");
        assert_eq!(text.matches("x waits.").count(), 1);
    }

    #[test]
    fn a_level_depth_is_explained_where_the_producers_hold_the_backlog() {
        let mut result = samples::result("x", 2, 1);
        assert!(!comparison(&result).contains("producers fall behind"));
        let design = &mut result.designs[0];
        (design.depth.growth_per_s, design.messages.unsent) = (0.0, 500.0);
        assert!(comparison(&result).contains("0/s, producers fall behind"));
    }

    #[test]
    fn only_an_unstable_design_has_its_latency_marked() {
        let mut result = samples::result("x", 2, 1);
        let text = comparison(&result);
        let p99 = text.lines().find(|line| line.starts_with("  p99")).unwrap();
        assert_eq!(p99.matches('*').count(), 1, "{p99}");
        assert!(text.contains("length of the run"));
        result.designs[0].unstable = false;
        assert!(!comparison(&result).contains('*'));
    }
}
