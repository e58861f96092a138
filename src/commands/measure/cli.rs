//! `brokersim measure`: plays a scenario on a real broker, beside the prediction.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValue;

use super::report::Measurement;
use crate::analysis::plan_designs;
use crate::cli::args::Changes;
use crate::cli::broker::Broker;
use crate::cli::delivery::Delivery;
use crate::cli::{Status, broker, output};
use crate::commands::measure;
use crate::data::TraceCache;
use crate::live::{self, Bounds, Endpoint, Plan};
use crate::scenario::Scenario;
use crate::text::visible;
use crate::vendor::{TestDesign, Vendor};
use crate::{Error, Result, format};

const EXAMPLES: &str = "Examples:
  brokersim measure scenarios/orders.toml --broker stomp://localhost:61613 --set duration=20s
  brokersim measure scenarios/orders.toml --broker tcp://localhost:61616 --classpath /opt/activemq/lib
  brokersim measure scenarios/orders.toml --broker stomp+ssl://mq.example:61614 --user me --out report";

/// Play a scenario on a real broker, and set the result beside the prediction
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The scenario
    file: PathBuf,

    /// Say what would be sent, and connect to nothing
    #[arg(long, conflicts_with_all = ["json", "out"])]
    dry_run: bool,

    /// Print the configuration that gives a test broker the scenario's settings, and connect to nothing
    #[arg(long, value_name = "BROKER", conflicts_with_all = ["broker", "dry_run", "json", "out"])]
    settings_for: Option<Vendor>,

    /// Play on the destinations and routers that `advise` wrote, on a test broker started with its files
    #[arg(long, conflicts_with = "settings_for")]
    as_deployed: bool,

    /// Play `broker.down`: somebody else stops and starts the broker, timed from a line on standard error
    #[arg(long, conflicts_with = "settings_for")]
    expect_restarts: bool,

    #[command(flatten)]
    changes: Changes,

    #[command(flatten)]
    delivery: Delivery,

    #[command(flatten)]
    broker: Broker,

    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// Real time for all designs together
    #[arg(long, value_name = "DURATION", default_value = "15min", value_parser = broker::duration)]
    max_time: Duration,

    /// Messages, replies and topic copies of one design
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    max_messages: u64,

    /// Bytes in the bodies of one design's messages
    #[arg(long, value_name = "SIZE", default_value = "2GiB", value_parser = broker::size)]
    max_bytes: u64,

    /// Connections of one design
    #[arg(long, value_name = "N", default_value_t = 1000)]
    max_connections: u64,
}

/// The values of `--settings-for`: the makes that `measure` can play on.
impl clap::ValueEnum for Vendor {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Classic, Self::Artemis]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::Classic => ("classic", "Elements for the `broker` of activemq.xml"),
            Self::Artemis => ("artemis", "Elements for the `core` of broker.xml"),
            Self::IbmMq => return None,
        };
        Some(PossibleValue::new(name).help(help))
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { file: path, changes, delivery, .. } = arguments;
    let printing = &delivery.printing;
    let in_file = |error: Error| error.context(path.display());
    if let Some(vendor) = arguments.settings_for {
        let (_, scenario) = changes.load(path, printing)?;
        output::line(test_settings(vendor, &scenario).map_err(in_file)?.trim_end())?;
        return Ok(Status::Done);
    }
    let endpoint = arguments.broker.endpoint()?;
    let (file, mut scenario) = changes.load(path, printing)?;
    scenario.replications = 1;
    let folder = delivery.open::<Measurement>(&file)?;
    let bounds = arguments.limits.bounds(&scenario, &endpoint).map_err(in_file)?;
    let plans = plan_designs(&scenario, &TraceCache::default()).map_err(in_file)?;
    let mut live_plans = measure::live_plans(&scenario, &plans, &bounds).map_err(in_file)?;
    if arguments.as_deployed {
        for plan in &mut live_plans {
            plan.play_as_deployed(&endpoint).map_err(in_file)?;
        }
    }
    if !arguments.expect_restarts {
        refuse_restarts(&live_plans).map_err(in_file)?;
    }
    if arguments.dry_run {
        output::line(announcement(&live_plans, &endpoint))?;
        return Ok(Status::Done);
    }
    if !printing.quiet {
        output::tell(format_args!("{}\n", announcement(&live_plans, &endpoint)));
    }
    let progress = broker::interruptible()?;
    let mut comparison = delivery.work(&progress, || {
        measure::measure(&scenario, &plans, &live_plans, &endpoint, &progress)
    })?;
    let failure = comparison.failure.take();
    let measurement = Measurement::new(comparison, &endpoint.to_string());
    if printing.json {
        printing.warn(measurement.warnings.clone());
    }
    delivery.deliver(&measurement, None, folder, failure)
}

fn refuse_restarts(live_plans: &[Plan]) -> Result<()> {
    let Some(plan) = live_plans.iter().find(|plan| plan.down().next().is_some()) else {
        return Ok(());
    };
    let name = &plan.design.name;
    Err(Error::bad_input(format!("design `{name}` has `down`, and `measure` never stops a broker"))
        .help("scripts/play-restarts starts a test broker, and kills it on time")
        .help("to stop one yourself, give --expect-restarts; or leave it up with --set 'broker.down=[]'"))
}

/// The configuration with which one broker can serve all designs of `scenario`.
fn test_settings(vendor: Vendor, scenario: &Scenario) -> Result<String> {
    let plans = plan_designs(scenario, &TraceCache::default())?;
    let mut designs = Vec::new();
    for plan in &plans {
        designs.push(TestDesign { design: plan.design, destinations: &plan.topology.destinations });
    }
    vendor.test_settings(&designs, live::PATTERNS)
}

impl Limits {
    fn bounds(&self, scenario: &Scenario, endpoint: &Endpoint) -> Result<Bounds> {
        let needed_ms = scenario.duration.as_millis_f64() * scenario.designs.len() as f64;
        let limit_ms = self.max_time.as_secs_f64() * 1e3;
        if needed_ms > limit_ms {
            return Err(Error::bad_input(format!(
                "its designs would take {} of real time, and the limit is {}",
                format::millis(needed_ms),
                format::millis(limit_ms)
            ))
            .help(
                "shorten it with --set duration=30s, choose one with --design, or raise --max-time",
            ));
        }
        Ok(Bounds {
            messages: self.max_messages,
            bytes: self.max_bytes,
            connections: self.max_connections,
            frame_bytes: endpoint.max_frame_bytes,
            protocol: endpoint.protocol(),
        })
    }
}

fn announcement(live_plans: &[Plan], endpoint: &Endpoint) -> String {
    let mut text = format!("To send to {endpoint}:");
    for plan in live_plans {
        text += &format!(
            "\n  {}: {}, {} {} ({}) on {}, {}",
            visible(&plan.design.name),
            format::millis(plan.duration.as_millis_f64()),
            if plan.design.has_chains() && !plan.has_closed_loop { "about" } else { "up to" },
            format::counted(plan.messages as usize, "message"),
            format::bytes(plan.bytes as f64),
            format::counted(plan.connections as usize, "connection"),
            plan.place()
        );
    }
    format!("{text}{}", broker::warm_up_notice(endpoint))
}
