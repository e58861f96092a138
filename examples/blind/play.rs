//! Plays a draw on real brokers, which `scripts/test-broker` starts on loopback.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use crate::score::{self, Figures, Measured};
use crate::{Broker, Result, brokersim, draw, output};

const TEST_BROKER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/test-broker");

/// Half a minute of light load. A Java broker is slow at first.
const WARM_UP: &str = "
    duration = '30s'
    producer = [{ name = 'all', rate = '200/s', properties.kind = 'a' }]
    consumer = [{ name = 'all', selector = \"kind = 'a'\", count = 2 }]";

/// A broker with stock settings, which stops when this is dropped.
struct Running {
    process: Child,
    port: u16,
    classpath: String,
}

/// Plays every design twice. The plays run side by side and in opposite orders, so that a pause of
/// the machine does not strike the same design in both.
pub fn play(seed: u32, broker: Broker) -> Result<Vec<Measured>> {
    let folder = tempfile::tempdir()?;
    let running = Running::start(broker, folder.path())?;
    running.measure(WARM_UP)?;
    let mut systems = draw::systems(seed);
    let forwards = draw::scenario(seed, &systems, broker);
    systems.reverse();
    let backwards = draw::scenario(seed, &systems, broker);
    let (first, second) = thread::scope(|scope| {
        let second = scope.spawn(|| running.measure(&backwards));
        (running.measure(&forwards), second.join().expect("a play does not panic"))
    });
    let second = second?;
    let both = first?.into_iter().filter_map(|(key, first)| {
        let second = *second.get(&key)?;
        Some(Measured { broker, design: key.0, figure: key.1, first, second })
    });
    Ok(both.collect())
}

impl Running {
    fn start(broker: Broker, folder: &Path) -> Result<Self> {
        let kind = ["--kind", broker.name()];
        let classpath = output(Command::new(TEST_BROKER).args(kind).arg("--classpath"))?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let process = Command::new(TEST_BROKER)
            .args(kind)
            .arg(folder)
            .arg(port.to_string())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let running = Self { process, port, classpath: classpath.trim().into() };
        for _ in 0..120 {
            thread::sleep(Duration::from_secs(1));
            if TcpStream::connect(("127.0.0.1", port)).is_ok() {
                return Ok(running);
            }
        }
        Err(format!("{} did not start; try it with scripts/test-broker", broker.name()).into())
    }

    fn measure(&self, scenario: &str) -> Result<Figures> {
        let url = format!("tcp://127.0.0.1:{}", self.port);
        let arguments = ["--broker", &url, "--classpath", &self.classpath, "--timeout", "60s"];
        Ok(score::figures(&brokersim("measure", scenario, &arguments)?["measured"]))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
