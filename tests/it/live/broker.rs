//! A real broker on loopback, which a test starts and stops.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value as Json;
use tempfile::TempDir;

use super::{json, measure};
use crate::support::{BINARY, in_repository};

/// Several brokers at once would starve one another.
static TURN: Mutex<()> = Mutex::new(());

pub struct Broker {
    pub process: Child,
    port: u16,
    /// That of its JMS client, if that is what the test uses.
    pub classpath: Option<String>,
    _folder: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Broker {
    /// ActiveMQ Classic, over STOMP. `settings` are elements of `<broker>`.
    pub fn start(settings: &str) -> Self {
        Self::launch(None, "settings.xml", settings)
    }

    /// A broker of that kind with the settings of `scenario`, through its JMS client.
    pub fn for_scenario(kind: &str, scenario: &str) -> Self {
        Self::launch(Some(kind), "scenario.toml", scenario)
    }

    /// A stock broker, and the address of its Jolokia agent, which has these `options`.
    pub fn with_jolokia(kind: &str, options: &str) -> (Self, String) {
        let port = free_port().to_string();
        let variables = [("JOLOKIA_PORT", &*port), ("JOLOKIA_OPTIONS", options)];
        let broker = Self::launch_with(Some(kind), "settings.xml", "", &variables);
        (broker, format!("http://127.0.0.1:{port}/jolokia"))
    }

    /// A broker that speaks only TLS, and the address of its agent, where `alice` logs in with `s3cret`.
    pub fn with_tls(kind: &str, settings: &str) -> (Self, String) {
        let (port, store) = (
            free_port().to_string(),
            in_repository("tests/data/tls/server.p12").display().to_string(),
        );
        let options = format!(
            "protocol=https,keystore={store},keystorePassword=brokersim,user=alice,password=s3cret"
        );
        let variables = [
            ("JOLOKIA_PORT", &*port),
            ("JOLOKIA_OPTIONS", &options),
            ("KEY_STORE", &store),
            ("KEY_STORE_PASSWORD", "brokersim"),
        ];
        let broker = Self::launch_with(Some(kind), "settings.xml", settings, &variables);
        (broker, format!("https://127.0.0.1:{port}/jolokia"))
    }

    pub fn launch(kind: Option<&str>, file: &str, text: &str) -> Self {
        Self::launch_with(kind, file, text, &[])
    }

    fn launch_with(kind: Option<&str>, file: &str, text: &str, variables: &[(&str, &str)]) -> Self {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = tempfile::tempdir().unwrap();
        let script = || {
            let mut command = Command::new(in_repository("scripts/test-broker"));
            command.current_dir(&folder).env("BROKERSIM", BINARY).envs(variables.iter().copied());
            command.args(kind.iter().flat_map(|kind| ["--kind", kind]));
            command
        };
        let classpath = kind.map(|_| {
            let output = script().arg("--classpath").output().unwrap();
            assert!(output.status.success(), "{}", super::stderr(&output));
            String::from_utf8(output.stdout).unwrap().trim().to_owned()
        });
        std::fs::write(folder.path().join(file), text).unwrap();
        let log = folder.path().join("log");
        let port = free_port();
        let mut command = script();
        command.args([".", &port.to_string(), file]).stdout(Stdio::null());
        let process = command.stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
        let mut broker = Self { process, port, classpath, _folder: folder, _turn: turn };
        let deadline = Instant::now() + Duration::from_secs(180);
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            let is_starting =
                broker.process.try_wait().unwrap().is_none() && Instant::now() < deadline;
            assert!(is_starting, "no broker: {}", std::fs::read_to_string(&log).unwrap());
            std::thread::sleep(Duration::from_millis(100));
        }
        broker
    }

    pub fn url(&self) -> String {
        self.url_with(if self.classpath.is_some() { "tcp" } else { "stomp" })
    }

    pub fn url_with(&self, scheme: &str) -> String {
        format!("{scheme}://127.0.0.1:{}", self.port)
    }

    /// As [`measure`], with time to spare for a busy machine.
    pub fn command(&self, scenario: &str) -> (TempDir, Command) {
        let (folder, mut command) = measure(scenario, &self.url());
        command.args(["--timeout", "30s"]);
        command.args(self.classpath.iter().flat_map(|jars| ["--classpath", jars]));
        (folder, command)
    }

    /// What was measured, in a run that left nothing behind.
    pub fn measure(&self, scenario: &str) -> Json {
        let (_folder, mut command) = self.command(scenario);
        let mut result = json(&mut command);
        let warnings = result["warnings"].as_array().unwrap();
        assert!(warnings.iter().all(|one| one.to_string().contains("fell behind")), "{warnings:?}");
        result["measured"].take()
    }

    /// A connection that stays open, once the broker has acted on `frames`.
    pub fn connect(&self, frames: &str) -> TcpStream {
        let mut socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let mut answers = BufReader::new(socket.try_clone().unwrap()).split(0).map(Result::unwrap);
        write!(socket, "CONNECT\naccept-version:1.2\nhost:localhost\n\n\0").unwrap();
        answers.next().unwrap();
        write!(socket, "{frames}BEGIN\ntransaction:t\nreceipt:done\n\n\0").unwrap();
        assert!(answers.any(|frame| String::from_utf8_lossy(&frame).contains("receipt-id:done")));
        socket
    }

    /// Says `frames` on a connection of its own, and returns the messages that come until 2 s of silence.
    pub fn converse(&self, hello: &str, frames: &str) -> Vec<String> {
        let mut socket = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let mut answers =
            BufReader::new(socket.try_clone().unwrap()).split(0).map_while(Result::ok);
        write!(socket, "CONNECT\naccept-version:1.2\nhost:localhost\n{hello}\n\0").unwrap();
        answers.next().unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(2)))
            .and(socket.write_all(frames.as_bytes()))
            .unwrap();
        answers.map(|frame| String::from_utf8_lossy(&frame).into_owned()).collect()
    }
}

/// The result of `measure`, on a broker that a script kills and starts again as the scenario says.
pub fn with_restarts(kind: &str, scenario: &str) -> Json {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("scenario.toml"), scenario).unwrap();
    let is_next_free = |port: &u16| TcpListener::bind(("127.0.0.1", port + 1)).is_ok();
    let port = std::iter::repeat_with(free_port).find(is_next_free).unwrap();
    let mut command = Command::new(in_repository("scripts/play-restarts"));
    command.current_dir(&folder).env("BROKERSIM", BINARY);
    json(command.args([kind, &port.to_string(), "scenario.toml", "--timeout", "30s"]))
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Drop for Broker {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
