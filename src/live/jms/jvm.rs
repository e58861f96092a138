//! The JVM as a child process: starting it, talking to it, and saying why it would not start.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Child, ChildStderr, ChildStdin, ChildStdout, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::limits;
use super::protocol::{Command, JvmTime, Report};
use crate::live::endpoint::Endpoint;
use crate::live::plan::Plan;
use crate::vendor::Vendor;
use crate::{Error, Result};

macro_rules! sources {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("java/", $name)))),*] };
}

/// The first is run from its source, and compiles the rest.
const SOURCES: [(&str, &str); 15] = sources![
    "Launcher.java",
    "Ack.java",
    "Backoff.java",
    "Bridge.java",
    "Command.java",
    "Container.java",
    "Events.java",
    "Instance.java",
    "Link.java",
    "Loss.java",
    "PlainSession.java",
    "Provider.java",
    "Run.java",
    "Sender.java",
    "Worker.java"
];
const OPTIONS: [&str; 4] = [
    // The optimising compiler would compete with the run for a core.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Xmn128m",
    // By default Artemis runs only 8 listeners for each core at one time.
    "-Dactivemq.artemis.client.global.thread.pool.max.size=-1",
];
const MAX_STARTING_TIME: Duration = Duration::from_secs(120);
const CLOCK_SAMPLES: usize = 20;
const INSTALL_JDK: &str =
    "install a JDK, version 17 or later, and put its `java` on PATH or set JAVA_HOME";
const NAME_JARS: &str = "--classpath takes the jars of ActiveMQ Classic's or Artemis's JMS client and all that \
    it needs, such as the broker's `lib` folder";

/// What is needed to start a JVM, and the JVM between runs. It is kept because a new one is slow.
pub(in crate::live) struct Java {
    classpath: OsString,
    /// The certificates to trust, in place of the JDK's.
    pem: Option<String>,
    pub idle: Mutex<Option<Jvm>>,
}

impl Java {
    /// An entry of `classpath` is a jar, or a folder of jars with or without `/*`.
    pub fn new(classpath: &OsStr, pem: Option<String>) -> Result<Self> {
        let mut entries = Vec::new();
        for entry in std::env::split_paths(classpath) {
            if entry.as_os_str().is_empty() {
                continue;
            }
            let path = if entry.ends_with("*") { entry.with_file_name(".") } else { entry };
            if !path.exists() {
                let cause = format!("--classpath: {} does not exist", path.display());
                return Err(Error::bad_input(cause).help(NAME_JARS));
            }
            entries.push(if path.is_dir() { path.join("*") } else { path });
        }
        match std::env::join_paths(entries) {
            Ok(classpath) if !classpath.is_empty() => {
                Ok(Self { classpath, pem, idle: Mutex::new(None) })
            }
            _ => Err(Error::bad_input("--classpath names no jar").help(NAME_JARS)),
        }
    }

    fn spawn(&self, folder: &Path) -> Result<Child> {
        let program = match std::env::var_os("JAVA_HOME") {
            Some(home) if !home.is_empty() => PathBuf::from(home).join("bin/java"),
            _ => PathBuf::from("java"),
        };
        let [(launcher, _), others @ ..] = SOURCES;
        let mut command = process::Command::new(&program);
        command.args(OPTIONS).arg("-cp").arg(&self.classpath).arg(folder.join(launcher));
        command.arg(folder).args(others.map(|(name, _)| name));
        command.env_remove("BROKERSIM_USER").env_remove("BROKERSIM_PASSWORD");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own it is spared Ctrl-C, and so can still clean up.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200);
        command.spawn().map_err(|cause| {
            Error::failure(format!("cannot run {}: {}", program.display(), cause.kind()))
                .help(INSTALL_JDK)
        })
    }
}

/// A running JVM. It ends when this is dropped, or when its standard input closes.
pub(in crate::live) struct Jvm {
    process: Child,
    commands: BufWriter<ChildStdin>,
    reports: Receiver<Report>,
    /// The thread that waits for the JVM's [`last_words`].
    last_words: Option<JoinHandle<String>>,
    /// When its clock read zero.
    origin: Instant,
    pub(super) vendor: Vendor,
    has_spring: bool,
    /// Whether a run has begun and not left, so that its reports could reach the next.
    pub is_in_use: bool,
    _sources: TempDir,
}

impl Jvm {
    /// An error from `go_on`, which is called many times a second, ends the wait.
    pub fn start(java: &Java, endpoint: &Endpoint, go_on: impl Fn() -> Result<()>) -> Result<Self> {
        let sources = write_sources()
            .map_err(|cause| Error::failure(format!("cannot write temporary files: {cause}")))?;
        let mut process = java.spawn(sources.path())?;
        let input = process.stdin.take().expect("it was piped");
        let output = process.stdout.take().expect("it was piped");
        let errors = process.stderr.take().expect("it was piped");
        let (sender, reports) = mpsc::channel();
        std::thread::spawn(move || forward_reports(output, &sender));
        let last_words = std::thread::spawn(move || last_words(errors));
        let mut jvm = Self {
            commands: BufWriter::new(input),
            process,
            reports,
            last_words: Some(last_words),
            origin: Instant::now(),
            vendor: Vendor::Classic,
            has_spring: false,
            is_in_use: false,
            _sources: sources,
        };
        jvm.await_ready(endpoint, go_on)?;
        jvm.compare_clocks(endpoint)?;
        if let Some(pem) = &java.pem {
            jvm.send(Command::new("trust").with("pem", pem));
        }
        Ok(jvm)
    }

    fn await_ready(&mut self, endpoint: &Endpoint, go_on: impl Fn() -> Result<()>) -> Result<()> {
        let deadline = Instant::now() + MAX_STARTING_TIME;
        while Instant::now() < deadline {
            go_on()?;
            let report = self.receive(endpoint, Instant::now() + Duration::from_millis(100));
            match report.map_err(|error| error.help(INSTALL_JDK))? {
                Some(Report::Ready { is_artemis, has_spring }) => {
                    self.vendor = if is_artemis { Vendor::Artemis } else { Vendor::Classic };
                    self.has_spring = has_spring;
                    return Ok(());
                }
                Some(Report::OldJava { version }) => {
                    return Err(
                        Error::failure(format!("Java {version} is too old")).help(INSTALL_JDK)
                    );
                }
                Some(Report::NoClient) => {
                    return Err(Error::bad_input("--classpath has no JMS client").help(NAME_JARS));
                }
                Some(Report::NoClass { name }) => return Err(missing_class(&name)),
                _ => {}
            }
        }
        Err(Error::failure("Java did not start within two minutes"))
    }

    /// Keeps the reading that took the least time, as it is the most exact.
    fn compare_clocks(&mut self, endpoint: &Endpoint) -> Result<()> {
        let mut shortest = Duration::MAX;
        for _ in 0..CLOCK_SAMPLES {
            let asked = Instant::now();
            self.send(Command::new("clock"));
            let Some(Report::Clock(time)) = self.receive(endpoint, asked + MAX_STARTING_TIME)?
            else {
                return Err(Error::failure("Java has stopped answering"));
            };
            let took = asked.elapsed();
            if took < shortest {
                shortest = took;
                self.origin = (asked + took / 2).checked_sub(time.0).unwrap_or(self.origin);
            }
        }
        Ok(())
    }

    /// Refuses a plan that what is on the class path cannot play.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        for consumer in &plan.design.consumers {
            if consumer.container.is_some() && !self.has_spring {
                return Err(Error::bad_input(format!(
                    "consumer `{}` is a Spring container, and --classpath has no Spring JMS that suits the client",
                    consumer.name
                ))
                .help("add spring-jms and spring-context with what they need: version 5 for javax.jms, 6 or later for jakarta.jms"));
            }
        }
        limits::check(self.vendor, plan.design)
    }

    pub(super) fn instant(&self, time: JvmTime) -> Instant {
        self.origin + time.0
    }

    /// The command leaves with the next [`Self::receive`], which is also what finds that the JVM has ended.
    pub(super) fn send(&mut self, command: Command) {
        _ = writeln!(self.commands, "{}", command.line());
    }

    pub(super) fn receive(
        &mut self,
        endpoint: &Endpoint,
        until: Instant,
    ) -> Result<Option<Report>> {
        _ = self.commands.flush();
        match self.reports.recv_timeout(until.saturating_duration_since(Instant::now())) {
            Ok(report) => Ok(Some(report)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                self.kill();
                let words = self.last_words.take().and_then(|reader| reader.join().ok());
                let words = endpoint.quote(&words.unwrap_or_default());
                let words = if words.is_empty() { "it gave no reason" } else { &words };
                Err(Error::failure(format!("Java has ended: {words}")))
            }
        }
    }

    fn kill(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(super) fn missing_class(name: &str) -> Error {
    let name = name.replace('/', ".");
    Error::bad_input(format!("the JMS client needs {name}, which is not on --classpath"))
        .help(NAME_JARS)
}

fn write_sources() -> std::io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("brokersim-").tempdir()?;
    for (name, text) in SOURCES {
        File::create_new(folder.path().join(name))?.write_all(text.as_bytes())?;
    }
    Ok(folder)
}

/// Ends when the JVM closes its output, or when nobody listens any more.
fn forward_reports(output: ChildStdout, sender: &Sender<Report>) {
    for line in lines(output) {
        if let Some(report) = Report::parse(&line)
            && sender.send(report).is_err()
        {
            return;
        }
    }
}

/// The last line of standard error that is no part of a stack trace.
fn last_words(errors: ChildStderr) -> String {
    lines(errors).filter(|line| line.starts_with(char::is_alphabetic)).last().unwrap_or_default()
}

fn lines(pipe: impl Read) -> impl Iterator<Item = String> {
    let lines = BufReader::new(pipe).split(b'\n').map_while(std::io::Result::ok);
    lines.map(|line| String::from_utf8_lossy(&line).into_owned())
}
