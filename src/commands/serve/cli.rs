//! The command line of `brokersim serve`.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::guard::Guard;
use super::routes::{self, lock};
use super::workbench::Workbench;
use crate::cli::{Status, output};
use crate::text::visible;
use crate::{Error, Result};

const EXAMPLES: &str = "Examples:
  brokersim serve scenarios/orders.toml
  brokersim serve scenarios/orders.toml --port 8080 --no-open";

/// Open a scenario in the browser, change it there, and watch the answer follow
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The scenario
    file: PathBuf,

    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,

    /// Print the address, and open no browser
    #[arg(long)]
    no_open: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status> {
    let workbench = Arc::new(Mutex::new(Workbench::open(&arguments.file)?));
    let cannot_listen = |cause| {
        Error::failure(format!("cannot listen on port {}: {cause}", arguments.port))
            .help("without --port, a free one is picked")
    };
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, arguments.port)).map_err(cannot_listen)?;
    let guard = Guard::new(listener.local_addr().map_err(cannot_listen)?.port())?;

    end_on_ctrl_c(Arc::clone(&workbench))?;
    output::line(guard.address())?;
    output::tell("The workbench is at this address, for whoever has all of it. Ctrl-C ends it.");
    if !arguments.no_open && open::that_detached(guard.address_for_one_use()).is_err() {
        output::tell("No browser could be started. Open the address in yours.");
    }
    routes::serve(listener, guard, workbench)
        .map_err(|cause| Error::failure(format!("cannot serve the workbench: {cause}")))?;
    Ok(Status::Done)
}

/// Unsaved work is printed as a patch, so that ending the server does not lose it.
fn end_on_ctrl_c(workbench: Arc<Mutex<Workbench>>) -> Result<()> {
    let on_signal = move || {
        if let Some(patch) = lock(&workbench).unsaved_patch() {
            output::tell("\nThese changes were not saved. `patch` can apply them.");
            for line in patch.lines() {
                let between_tabs = Vec::from_iter(line.split('\t').map(visible));
                output::tell(between_tabs.join("\t"));
            }
        }
        std::process::exit(Status::Done as i32);
    };
    ctrlc::set_handler(on_signal)
        .map_err(|cause| Error::failure(format!("cannot catch Ctrl-C: {cause}")))
}
