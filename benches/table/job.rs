//! The runs that the table's figures are made from.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs, thread};

use serde_json::Value as Json;
use tempfile::TempDir;

use crate::process::{Finished, Meter, succeeds};
use crate::scenarios::{self, Form};
use crate::selectors::Case;
use crate::{Result, bare_loop, trace};

const BENCHES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches");
/// SimPy would need minutes for the whole of `mmc.toml`.
const SIMPY_SHARE: f64 = 0.02;
/// Points of nearly equal work, each a fifth of `mmc.toml`.
const SWEEP_AXIS: &str = "producer.in.rate=7930/s,7940/s,7950/s,7960/s,7970/s,7980/s,7990/s,8000/s";
const SWEEP_SHARE: f64 = 0.2;
/// Twice the sessions, since each waits for its commits.
const SPRING: [&str; 4] = [
    "broker.profile=activemq",
    "consumer.workers.count=1",
    "consumer.workers.concurrency=20-20",
    "consumer.workers.ack=transacted",
];
const EVALUATIONS: f64 = 20e6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Job {
    BareLoop,
    SimPy,
    /// A file of `workloads/`, as it stands.
    Workload(&'static str),
    /// `mmc.toml` under another profile.
    MmcOn(&'static str),
    MmcInSpring,
    Selectors(Form, u32),
    NamedConsumers,
    ManyPoints,
    TenthOfMmc,
    Trace {
        million_rows: u32,
    },
    Sweep {
        cores: usize,
    },
    Selector(Case),
    /// A command that searches, on `scenarios/orders.toml`.
    Search {
        command: &'static str,
        cores: usize,
    },
}

pub const MMC: Job = Job::Workload("mmc");

pub enum Outcome {
    Measured(Sample),
    /// This machine lacks something; the text says what.
    Skipped(&'static str),
    Failed,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub seconds: f64,
    /// Messages produced, selectors evaluated, or answers given.
    pub count: f64,
    pub peak_depth: f64,
    pub peak_bytes: Option<f64>,
}

impl Sample {
    pub fn per_second(self) -> f64 {
        self.count / self.seconds
    }

    /// The shorter time and the smaller peak of two runs of one job.
    pub fn or_better(self, other: Self) -> Self {
        let peak_bytes = self.peak_bytes.zip(other.peak_bytes).map(|(a, b)| a.min(b));
        Self { seconds: self.seconds.min(other.seconds), peak_bytes, ..self }
    }
}

pub struct Runner {
    /// Multiplies the length of every job.
    scale: f64,
    scratch: TempDir,
    meter: Meter,
}

impl Runner {
    pub fn new(scale: f64) -> Result<Self> {
        let scratch = TempDir::with_prefix_in("table-", env!("CARGO_TARGET_TMPDIR"))?;
        // An interrupt runs no destructor, and would leave the traces behind.
        let path = scratch.path().to_owned();
        ctrlc::set_handler(move || {
            _ = fs::remove_dir_all(&path);
            std::process::exit(130);
        })?;
        Ok(Self { scale, meter: Meter::new(scratch.path()), scratch })
    }

    pub fn run(&self, job: Job) -> Result<Outcome> {
        if let Some(lack) = lack(job) {
            return Ok(Outcome::Skipped(lack));
        }
        let mmc = workload("mmc");
        let sample = match job {
            Job::BareLoop => self.baseline(
                Command::new(env::current_exe()?).args(["--bench", "--bare-loop"]),
                1.0,
            )?,
            Job::SimPy => {
                let model = Path::new(BENCHES).join("baselines/mmc_simpy.py");
                self.baseline(python().arg(model), SIMPY_SHARE)?
            }
            Job::Workload(name) => {
                let run = self.meter.run(&self.brokersim("run", &workload(name), 1.0, 1)?)?;
                if job == MMC {
                    let mean_ms = number(&run.json, "/designs/0/latency_ms/mean")?;
                    check_against_theory(mean_ms, sample(&run)?.count)?;
                }
                sample(&run)?
            }
            Job::MmcOn(profile) => self.simulate(
                self.brokersim("run", &mmc, 1.0, 1)?.arg(format!("--set=broker.profile={profile}")),
            )?,
            Job::MmcInSpring => self.simulate(
                self.brokersim("run", &mmc, 1.0, 1)?.args(SPRING.map(|it| format!("--set={it}"))),
            )?,
            Job::Selectors(form, count) => self.written(&scenarios::selectors(form, count))?,
            Job::NamedConsumers => self.written(&scenarios::named_consumers(3000))?,
            Job::ManyPoints => self.simulate(
                self.brokersim("sweep", &workload("small"), 1.0, 1)?
                    .args(["--set=replications=2", "--vary=seed=1..1000"]),
            )?,
            Job::TenthOfMmc => self.simulate(&self.brokersim("run", &mmc, 0.1, 1)?)?,
            Job::Trace { million_rows } => self.replay(million_rows)?,
            Job::Sweep { cores } => self.simulate(
                self.brokersim("sweep", &mmc, SWEEP_SHARE, cores)?
                    .args(["--vary", SWEEP_AXIS, "--quiet"]),
            )?,
            Job::Search { command, cores } => self.search(command, cores)?,
            Job::Selector(case) => {
                let count = EVALUATIONS * self.scale;
                Sample {
                    seconds: case.time(count as u64).as_secs_f64(),
                    count,
                    ..Sample::default()
                }
            }
        };
        Ok(Outcome::Measured(sample))
    }

    /// A command over that `share` of the file's duration. It is not `--quiet`, with which `run`
    /// would leave out its check of the selectors.
    fn brokersim(&self, verb: &str, file: &Path, share: f64, jobs: usize) -> Result<Command> {
        let seconds = self.seconds(file, share)?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_brokersim"));
        command.arg(verb).arg(file).args(["--json", "--jobs", &jobs.to_string()]);
        command.args((verb == "run").then_some("--try-fixes=never"));
        command.args(["--set", "replications=1", "--set", &format!("duration={seconds:.3}s")]);
        Ok(command)
    }

    fn search(&self, verb: &str, jobs: usize) -> Result<Sample> {
        let file = Path::new(BENCHES).join("../scenarios/orders.toml");
        let mut command = Command::new(env!("CARGO_BIN_EXE_brokersim"));
        command.arg(verb).arg(file).args(["--json", "--jobs", &jobs.to_string()]);
        let seconds = self.meter.run(&command)?.elapsed.as_secs_f64();
        Ok(Sample { seconds, count: 1.0, ..Sample::default() })
    }

    fn seconds(&self, file: &Path, share: f64) -> Result<f64> {
        Ok(duration_s(file)? * share * self.scale)
    }

    fn written(&self, scenario: &str) -> Result<Sample> {
        let file = self.scratch.path().join("written.toml");
        fs::write(&file, scenario)?;
        self.simulate(&self.brokersim("run", &file, 1.0, 1)?)
    }

    fn simulate(&self, command: &Command) -> Result<Sample> {
        sample(&self.meter.run(command)?)
    }

    /// `command` takes the simulated seconds as its last argument.
    fn baseline(&self, command: &mut Command, share: f64) -> Result<Sample> {
        let run =
            self.meter.run(command.arg(self.seconds(&workload("mmc"), share)?.to_string()))?;
        let count = number(&run.json, "/messages")?;
        check_against_theory(number(&run.json, "/mean_latency_ms")?, count)?;
        let seconds = run.elapsed.as_secs_f64();
        Ok(Sample { seconds, count, peak_bytes: run.peak_bytes, ..Sample::default() })
    }

    fn replay(&self, million_rows: u32) -> Result<Sample> {
        let rows = f64::from(million_rows) * 1e6;
        let folder = self.scratch.path().join(format!("trace-{million_rows}"));
        let scenario = folder.join("trace.toml");
        if !folder.exists() {
            fs::create_dir(&folder)?;
            fs::copy(workload("trace"), &scenario)?;
            trace::write(&folder.join("trace.csv"), (rows * self.scale) as u64)?;
        }
        // Poisson arrivals may run a little late, and every row must be sent.
        let share = 1.05 * rows / trace::ROWS_PER_S / duration_s(&scenario)?;
        self.simulate(&self.brokersim("run", &scenario, share, 1)?)
    }
}

fn lack(job: Job) -> Option<&'static str> {
    match job {
        Job::SimPy if !succeeds(python().args(["-c", "import simpy"])) => {
            Some("needs `python3 -m pip install simpy`, or `PYTHON` set to a Python that has it")
        }
        Job::Sweep { cores } | Job::Search { cores, .. }
            if thread::available_parallelism().map_or(1, usize::from) < cores =>
        {
            Some("needs more cores")
        }
        _ => None,
    }
}

fn python() -> Command {
    Command::new(env::var_os("PYTHON").unwrap_or_else(|| "python3".into()))
}

fn workload(name: &str) -> PathBuf {
    Path::new(BENCHES).join(format!("workloads/{name}.toml"))
}

fn duration_s(file: &Path) -> Result<f64> {
    let scenario: toml::Table = fs::read_to_string(file)?.parse()?;
    let seconds =
        scenario.get("duration").and_then(|it| it.as_str()?.strip_suffix('s')?.parse().ok());
    Ok(seconds.ok_or_else(|| format!("{}: `duration` must be in seconds", file.display()))?)
}

/// Of a `run`, or of all the points of a `sweep`.
fn sample(run: &Finished) -> Result<Sample> {
    let points =
        run.json["points"].as_array().map_or(std::slice::from_ref(&run.json), Vec::as_slice);
    let seconds = run.elapsed.as_secs_f64();
    let mut sample = Sample { seconds, peak_bytes: run.peak_bytes, ..Sample::default() };
    for point in points {
        sample.count += number(point, "/designs/0/messages/produced")?;
        sample.peak_depth = sample.peak_depth.max(number(point, "/designs/0/depth/max")?);
    }
    Ok(sample)
}

fn number(json: &Json, pointer: &str) -> Result<f64> {
    let number = json.pointer(pointer).and_then(Json::as_f64);
    Ok(number.ok_or_else(|| format!("the output has no number at {pointer}"))?)
}

/// Speeds compare only if all three programs simulate the same model.
fn check_against_theory(mean_latency_ms: f64, messages: f64) -> Result<()> {
    // About five standard errors: at this load, successive latencies are strongly correlated.
    let tolerance_ms = 25.0 / messages.sqrt();
    let exact_ms = bare_loop::erlang_c_latency_ms();
    if (mean_latency_ms - exact_ms).abs() <= tolerance_ms {
        return Ok(());
    }
    Err(format!("the mean latency is {mean_latency_ms} ms, but Erlang C gives {exact_ms} ms")
        .into())
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BareLoop => write!(f, "bare loop"),
            Self::SimPy => write!(f, "SimPy"),
            Self::Workload(name) => write!(f, "`{name}.toml`"),
            Self::MmcOn(profile) => write!(f, "`mmc.toml`, `{profile}` profile"),
            Self::MmcInSpring => write!(f, "`mmc.toml`, transacted Spring container"),
            Self::Selectors(form, count) => write!(f, "{count} {}", form.name()),
            Self::NamedConsumers => write!(f, "3,000 named consumers"),
            Self::ManyPoints => write!(f, "a sweep of 1,000 small points"),
            Self::TenthOfMmc => write!(f, "`mmc.toml`, a tenth as long"),
            Self::Trace { million_rows } => write!(f, "`trace.toml`, {million_rows} M rows"),
            Self::Sweep { cores } => write!(f, "sweep, `--jobs {cores}`"),
            Self::Search { command, cores } => write!(f, "`{command}`, `--jobs {cores}`"),
            Self::Selector(case) => write!(f, "selector, {}", case.name()),
        }
    }
}
