//! A calibration, for people and as a profile file.

use serde::Serialize;

use super::{Calibration, Cost};
use crate::commands::measure::report::error_cell;
use crate::format::{counted, percent, rate};
use crate::render::answer::Answer;
use crate::render::document::{Block, Cell, Document, Table};
use crate::render::terminal;

impl Answer for Calibration {
    fn json(&self) -> impl Serialize {
        self
    }

    fn text(&self) -> String {
        let mut document = Document::new(
            format!("Costs of {}", self.server_name()),
            format!("with {}", counted(self.cores as usize, "core")),
        );
        document.section("Experiments", [Block::Table(self.experiment_table())]);
        document.section("Costs", [Block::Table(self.cost_table())]);
        document.section("Warnings", [Block::List(self.warnings.clone())]);
        document.section("Quality of the fit", [Block::Paragraph(self.quality())]);
        terminal::render(&document)
    }
}

impl Calibration {
    /// What `profile = "FILE"` loads. It holds neither address nor login.
    pub(super) fn profile(&self, protocol: &str) -> String {
        let caveat = format!(
            "Costs were fitted to {} over {protocol}. {}",
            self.server_name(),
            self.quality()
        );
        let mut text = format!(
            "# Written by `brokersim calibrate`. The costs are effective ones: they include {protocol} and the client.\n\
             format = 1\nextends = \"{}\"\ncaveat = {}\n\n",
            self.extends,
            toml::Value::from(caveat),
        );
        text += &setting("cores", self.cores.into(), "assumed", "from --cores");
        for Cost { key, value, fitted } in &self.costs {
            let value = value.as_str().into();
            text += &if *fitted {
                setting(key, value, "measured", "fitted to closed-loop rates")
            } else {
                setting(key, value, "assumed", "no experiment reveals it")
            };
        }
        text
    }

    fn experiment_table(&self) -> Table {
        let mut table =
            Table::new("deliveries", ["measured", "spread", "with these costs", "error"]);
        for outcome in &self.experiments {
            let cells = [
                Cell::from(rate(outcome.measured_per_s)),
                Cell::from(percent(outcome.spread)),
                Cell::from(rate(outcome.predicted_per_s)),
                error_cell(Some(outcome.error)).aside(if outcome.fitted { "" } else { "*" }),
            ];
            table.row(outcome.name, cells);
        }
        table.explain('*', "Left out of the fit, as a check on it.");
        table
    }

    fn cost_table(&self) -> Table {
        let mut table = Table::new("", ["value", "basis"]);
        for Cost { key, value, fitted } in &self.costs {
            table.row(*key, [value.as_str(), if *fitted { "fitted" } else { "assumed" }]);
        }
        table
    }

    fn server_name(&self) -> &str {
        self.server.as_deref().unwrap_or("a broker")
    }

    fn quality(&self) -> String {
        format!(
            "The simulator is typically off by {} on the experiments that were fitted to, and by {} on the others.",
            percent(self.fit_error),
            percent(self.check_error)
        )
    }
}

/// One line of a profile.
fn setting(key: &str, value: toml::Value, basis: &str, note: &str) -> String {
    format!("{key} = {{ value = {value}, basis = \"{basis}\", note = \"{note}\" }}\n")
}

pub(super) fn limited_by_driver(experiments: &[&str]) -> String {
    format!(
        "the driver itself was the limit in `{}`, so the broker is faster than these costs say",
        experiments.join("`, `")
    )
}

pub(super) fn poor_fit(error: f64) -> String {
    format!("the fit is poor: expect rates near saturation to be off by {} or more", percent(error))
}

pub(super) fn noisy_rounds(spread: f64) -> String {
    format!(
        "rounds differ by {}; calibrate again when broker and network are idle",
        percent(spread)
    )
}
