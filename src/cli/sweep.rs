//! `brokersim sweep`: one run for each combination of some keys' values.

use std::path::PathBuf;

use super::args::{Changes, Jobs, Printing, Saving};
use super::{Status, output, progress};
use crate::report::sweep::{Output, View, brief, place};
use crate::report::{terminal, wording};
use crate::scenario::key_path;
use crate::study::Progress;
use crate::study::sweep::result::SweepResult;
use crate::study::sweep::{Grid, Request, Sweep};
use crate::text::{shell_word, visible};
use crate::{Error, Result, format};

const EXAMPLES: &str = "Examples:
  brokersim sweep scenarios/channel-density.toml --out report
  brokersim sweep scenarios/orders.toml --vary producer.shop.rate=100/s..10k/s:7:log
  brokersim sweep scenarios/channel-density.toml --list | parallel --keep-order > points.json";

/// Run a scenario for each combination of some keys' values, and say what to use where
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// The scenario
    file: PathBuf,

    /// Vary a key over `A,B,C` or `FROM..TO[:STEPS][:log]`, besides those of `[sweep]`; may be repeated
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,

    /// Name the best value of this key for each combination of the others [default: a key such as
    /// `buckets`, `count` or `prefetch`]
    #[arg(long, value_name = "KEY")]
    choose: Option<String>,

    /// Simulate nothing; print the `run` command of each point, for GNU parallel or a job array
    #[arg(long, conflicts_with_all = ["json", "out"])]
    list: bool,

    #[command(flatten)]
    changes: Changes,

    #[command(flatten)]
    jobs: Jobs,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    saving: Saving,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { jobs, printing, saving, .. } = arguments;
    let grid = grid(arguments)?;
    let sweep = jobs.install(|| Sweep::check(&grid))?;
    if !printing.quiet {
        warn_of_invalid_points(&sweep);
        wording::sweep::made_steady(&sweep.made_steady).inspect(|text| warn(text));
    }
    if arguments.list {
        output::write(|out| {
            (0..grid.len())
                .try_for_each(|point| writeln!(out, "{}", command(arguments, &grid, point)))
        })?;
        return Ok(Status::Done);
    }
    let folder =
        saving.out.as_ref().map(|path| Output::open(path, &sweep, saving.png)).transpose()?;
    let progress = Progress::default();
    let interrupted = progress.clone();
    ctrlc::set_handler(move || interrupted.cancel())
        .map_err(|cause| Error::failure(format!("cannot catch Ctrl-C: {cause}")))?;
    let result = progress::while_showing(&progress, printing.quiet, || {
        jobs.install(|| Ok(wording::sweep(sweep.run(&progress))))
    })?;

    for axis in result.without_effect.iter().filter(|_| !printing.quiet) {
        warn(&wording::sweep::without_effect(axis));
    }

    // Each of the two is tried, so that a failure of one does not lose the work.
    let view = View::new(&grid, &sweep.scenario, &result);
    let printed = match printing.json {
        true => output::json(&result),
        false => output::write(|out| out.write_all(terminal::render(&brief(&view)).as_bytes())),
    };
    if let (Some(folder), Some(path)) = (folder, &saving.out) {
        printing.saved(path, folder.write(&grid, &view)?);
    }
    printed.and_then(|()| status(result))
}

fn grid(arguments: &Arguments) -> Result<Grid> {
    let changes = &arguments.changes;
    let file = changes.open(&arguments.file)?;
    let set = changes.sets.iter().filter_map(|it| Some(key_path::split_assignment(it).ok()?.0));
    let pinned: Vec<_> = set.chain(changes.seed.map(|_| "seed")).collect();
    let choose = arguments.choose.as_deref();
    Grid::new(
        file,
        Request { vary: &arguments.vary, pinned: &pinned, designs: &changes.designs, choose },
    )
}

/// Before the others take their time, so that the user can stop and mend the mistake.
fn warn_of_invalid_points(sweep: &Sweep) {
    let mut invalid = sweep.invalid();
    if let Some(first) = invalid.next() {
        let count = format::counted(1 + invalid.count(), "point");
        warn(&format!(
            "{count} cannot run, starting with {}: {}",
            place(&first),
            first.error.message()
        ));
    }
}

fn warn(text: &str) {
    output::tell(format_args!("warning: {}", visible(text)));
}

fn command(arguments: &Arguments, grid: &Grid, point: usize) -> String {
    let changes = &arguments.changes;
    let program = std::env::args_os()
        .next()
        .map_or("brokersim".into(), |it| it.to_string_lossy().into_owned());
    let mut words = vec![program, "run".into(), arguments.file.display().to_string()];
    words.extend(["--json", "--quiet", "--jobs=1"].map(String::from));
    words.extend(changes.designs.iter().map(|name| format!("--design={name}")));
    words.extend(changes.sets.iter().map(|assignment| format!("--set={assignment}")));
    words.extend(changes.seed.map(|seed| format!("--set=seed={seed}")));
    words.extend(grid.values(point).map(|(key, value)| match value {
        // As JSON, a text stays on one line.
        toml::Value::String(text) => format!("--set={key}={}", serde_json::Value::from(&**text)),
        other => format!("--set={key}={other}"),
    }));
    Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" ")
}

fn status(result: SweepResult) -> Result<Status> {
    let finished = format!(
        "{} of {} finished",
        result.points.len(),
        format::counted(result.grid_points, "point")
    );
    match result.failed.into_iter().next() {
        _ if result.interrupted => Err(Error::failure(format!("interrupted: {finished}"))),
        Some(failure) => {
            let context = visible(&format!("{finished}; at {}", place(&failure)));
            Err(failure.error.context(context))
        }
        None => Ok(Status::Done),
    }
}
