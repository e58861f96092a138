//! The arguments that say how a running broker, or dumps of it, are read.

use std::path::PathBuf;
use std::time::Duration;

use super::broker::{Login, duration, size};
use super::output;
use crate::Result;
use crate::format::millis;
use crate::observe::{Access, System, USUAL_INTERVAL, is_address};

#[derive(clap::Args)]
#[command(next_help_heading = "Running broker")]
pub(crate) struct Reading {
    /// Read the first messages of stuck queues, without their bodies. On Classic this pages messages
    /// in, which moves a stalled queue
    #[arg(long)]
    pub browse: bool,

    /// The time between the two samples; for dumps without a clock, how far apart they were taken
    /// [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    interval: Option<Duration>,

    /// How long to read on where a batch, a long job or a burst could explain a problem
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = duration)]
    pub patience: Duration,

    #[command(flatten)]
    login: Login,

    /// The Origin header, which has to be one that jolokia-access.xml allows [default: the broker's own]
    #[arg(long, value_name = "URL")]
    origin: Option<String>,

    /// How long the broker may take over one reply
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = duration)]
    timeout: Duration,

    /// The largest reply or dump to accept
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = size)]
    max_reply: u64,
}

impl Reading {
    pub fn read(&self, sources: &[PathBuf], is_quiet: bool) -> Result<System> {
        let access = Access {
            user: self.login.user.as_deref(),
            password: self.login.password.as_deref(),
            ca_file: self.login.ca_file.as_deref(),
            allows_cleartext_login: self.login.allow_cleartext_login,
            origin: self.origin.as_deref(),
            timeout: self.timeout,
            max_bytes: self.max_reply,
            interval: self.interval,
        };
        if !is_quiet && sources.iter().any(|source| is_address(source)) {
            let interval = millis(self.interval.unwrap_or(USUAL_INTERVAL).as_secs_f64() * 1e3);
            output::tell(format_args!("Reading the broker twice, {interval} apart."));
        }
        System::read(sources, &access)
    }
}
