//! The command line of `brokersim sweep`: its flags, and what it prints.

use std::path::{Path, PathBuf};

use super::grid::{Grid, Request};
use super::report::View;
use super::result::SweepResult;
use super::store::Store;
use super::{Shard, Sweep, Swept, warnings};
use crate::analysis::Lab;
use crate::cli::args::{Changes, Detail};
use crate::cli::delivery::Delivery;
use crate::cli::{Status, output, progress};
use crate::data::TraceCache;
use crate::text::{key_path, shell_word, visible};
use crate::{Error, Result, format};

const EXAMPLES: &str = "Examples:
  brokersim sweep scenarios/channel-density.toml --out report
  brokersim sweep scenarios/orders.toml --vary producer.shop.rate=100/s..10k/s:7:log
  brokersim sweep scenarios/channel-density.toml --points points --shard 2/8";

/// Run a scenario for each combination of some keys' values, and say what to use where
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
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

    /// Keep each finished point in this folder, and run only those that it lacks
    #[arg(long, value_name = "DIR", conflicts_with = "list")]
    points: Option<PathBuf>,

    /// Run only the I-th of N shares of the grid. The sweep without it then makes the report
    #[arg(long, value_name = "I/N", value_parser = shard, requires = "points", conflicts_with = "out")]
    shard: Option<Shard>,

    #[command(flatten)]
    changes: Changes,

    #[command(flatten)]
    detail: Detail,

    #[command(flatten)]
    delivery: Delivery,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { changes, delivery, .. } = arguments;
    let Delivery { jobs, printing, .. } = delivery;
    let grid = grid(arguments)?;
    let traces = TraceCache::default();
    let sweep = jobs.install(|| Sweep::check(&grid, &traces))?;
    // The warnings come before the points take their time, so that the user can stop and mend a mistake.
    printing.warn(sweep.warnings.clone());
    printing.warn(changes.overridden(&grid.file, &sweep.scenario));
    printing.warn(warnings::invalid_points(&sweep.invalid()));
    printing.warn(warnings::made_steady(&sweep.made_steady));
    if arguments.list {
        return list(arguments, &grid);
    }

    let folder = delivery.open::<View>(&grid.file)?;
    let store = arguments.points.as_deref().map(Store::open).transpose()?;
    let shard = arguments.shard.unwrap_or(Shard::WHOLE);
    let progress = progress::interruptible()?;
    let lab = Lab::with_traces(&progress, traces);
    let swept = delivery.work(&progress, || Ok(sweep.run(&lab, shard, store.as_ref())))?;

    let result = &swept.result;
    let tally = arguments.points.as_deref().map(|folder| tally(&swept, folder));
    let status = if arguments.shard.is_some() && !printing.json {
        output::line(tally.unwrap_or_default())?;
        cut_short(result).map_or(Ok(Status::Done), Err)
    } else {
        if let Some(tally) = tally {
            printing.tell(tally);
        }
        printing.warn(result.without_effect.iter().map(warnings::without_effect));
        // Without a point there is no work to keep.
        let folder = if result.points.is_empty() { None } else { folder };
        let view = View::new(&grid, &sweep.scenario, result);
        let again = changes.command_line(&arguments.file, None);
        let screen = arguments.detail.screen(|| view.screen(&again));
        delivery.deliver(&view, screen, folder, cut_short(result))
    };
    swept.unsaved.map_or(status, Err)
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    if let Some((nth, count)) = text.split_once('/')
        && let Ok(nth) = nth.parse::<usize>()
        && let Ok(count) = count.parse()
        && (1..=count).contains(&nth)
    {
        return Ok(Shard { index: nth - 1, count });
    }
    Err("write I/N, with I from 1 to N, such as 2/8")
}

fn grid(arguments: &Arguments) -> Result<Grid> {
    let changes = &arguments.changes;
    let file = changes.open(&arguments.file)?;
    let mut pinned = Vec::new();
    for assignment in &changes.sets {
        let (key, _) = key_path::split_assignment(assignment)?;
        pinned.push(key);
    }
    if changes.seed.is_some() {
        pinned.push("seed");
    }
    let request = Request {
        vary: &arguments.vary,
        pinned: &pinned,
        designs: &changes.designs,
        choose: arguments.choose.as_deref(),
    };
    Grid::new(file, request)
}

fn list(arguments: &Arguments, grid: &Grid) -> Result<Status> {
    output::write(|out| {
        for point in 0..grid.len() {
            writeln!(out, "{}", command(arguments, grid, point))?;
        }
        Ok(())
    })?;
    Ok(Status::Done)
}

/// The shell command that runs one point.
fn command(arguments: &Arguments, grid: &Grid, point: usize) -> String {
    let changes = &arguments.changes;
    let program = std::env::args_os().next().unwrap_or("brokersim".into());
    let file = arguments.file.display().to_string();
    let mut words = vec![program.to_string_lossy().into_owned(), "run".into(), file];
    words.extend(["--json", "--quiet", "--jobs=1"].map(String::from));
    for name in &changes.designs {
        words.push(format!("--design={name}"));
    }
    for assignment in &changes.sets {
        words.push(format!("--set={assignment}"));
    }
    if let Some(seed) = changes.seed {
        words.push(format!("--set=seed={seed}"));
    }
    for (key, value) in grid.values(point) {
        words.push(match value.as_str() {
            // As JSON, a text stays on one line.
            Some(text) => format!("--set={key}={}", serde_json::Value::from(text)),
            None => format!("--set={key}={value}"),
        });
    }
    Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" ")
}

/// How many points were run, and how many were in the `folder` of `--points`.
fn tally(swept: &Swept, folder: &Path) -> String {
    let ran = format::counted(swept.result.points.len() - swept.reused, "point");
    let found = format::counted(swept.reused, "point");
    format!("Ran {ran}, and found {found} in {}.", visible(&folder.display().to_string()))
}

/// Why points are missing, if any of this sweep's own are.
fn cut_short(result: &SweepResult) -> Option<Error> {
    let all = format::counted(result.grid_points, "point");
    let finished = format!("{} of {all} finished", result.points.len());
    if result.interrupted {
        return Some(Error::failure(format!("interrupted: {finished}")));
    }
    let failure = result.failed.first()?;
    let context = visible(&format!("{finished}; at {}", warnings::place(failure)));
    Some(failure.error.clone().context(context))
}
