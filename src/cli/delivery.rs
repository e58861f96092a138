//! The course of every command that simulates: open the folder, work, and deliver the answer.

use std::path::PathBuf;

use super::args::{Jobs, Printing};
use super::{Status, progress};
use crate::analysis::Progress;
use crate::render::answer::{Output, Saveable};
use crate::render::folder::Completeness;
use crate::render::screen::Screen;
use crate::scenario::ScenarioFile;
use crate::{Error, Result};

/// The flags that say how a command works, and where its answer goes.
#[derive(clap::Args)]
pub(crate) struct Delivery {
    #[command(flatten)]
    pub jobs: Jobs,

    #[command(flatten)]
    pub printing: Printing,

    /// Write a report, charts and tables to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// Write each chart as PNG as well as SVG
    #[arg(long, requires = "out")]
    png: bool,
}

impl Delivery {
    /// Opens the folder, if one was asked for, so that no work is done in vain. The command reads `file`.
    pub fn open<A: Saveable>(&self, file: &ScenarioFile) -> Result<Option<Output>> {
        let Some(path) = &self.out else { return Ok(None) };
        Output::open::<A>(path, self.png, &file.inputs()).map(Some)
    }

    /// Does `work` on the threads of `--jobs`, and shows `progress` meanwhile.
    pub fn work<T: Send>(
        &self,
        progress: &Progress,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<T> {
        let _bar = progress::Bar::show(progress, self.printing.quiet);
        self.jobs.install(work)
    }

    /// Prints `answer`, or its `screen`, and writes `folder`. Each of the two is tried, so that a failure of one does not
    /// lose the work. `cut_short` is why the answer is partial, and then how the command ends.
    pub fn deliver(
        &self,
        answer: &impl Saveable,
        screen: Option<Screen>,
        folder: Option<Output>,
        cut_short: Option<Error>,
    ) -> Result<Status> {
        let printed = self.printing.print_briefly(answer, screen);
        if let Some(folder) = folder {
            let written = folder.write(answer, Completeness::partial_if(cut_short.is_some()))?;
            self.printing.warn(written.font_warning);
            let report = if cut_short.is_some() { "partial report" } else { "report" };
            self.printing.tell(format_args!("\nThe {report} is {}", written.page.display()));
        }
        let status = printed?;
        cut_short.map_or(Ok(status), Err)
    }
}
