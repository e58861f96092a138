//! Plays a draw on real brokers, which `scripts/test-broker` starts on loopback.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use crate::draw::{Draw, System};
use crate::score::{self, Figures, Measured};
use crate::{Broker, Result, brokersim, output};

const TEST_BROKER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/test-broker");

/// JVMs that all start at once take longer than `measure` waits.
const START_GAP: Duration = Duration::from_secs(25);

/// A broker with the settings of a draw, which stops when this is dropped.
struct Running {
    process: Child,
    port: u16,
    classpath: String,
}

/// Plays every design twice. The plays run side by side and in opposite orders, so that a pause of
/// the machine does not strike the same design in both.
pub fn play(draw: Draw, broker: Broker) -> Result<Vec<Measured>> {
    let folder = tempfile::tempdir()?;
    let running = Running::start(broker, &draw.scenario(&[], broker), folder.path())?;
    let play_once = |systems: Vec<System>| {
        let shares = systems.chunks(systems.len().div_ceil(draw.stretch.into()));
        let shares = side_by_side((0..).zip(shares), |(nth, share)| {
            thread::sleep(START_GAP * nth);
            running.measure(&draw.scenario(share, broker))
        });
        shares.into_iter().collect::<Result<Vec<Figures>>>()
    };
    let orders = [draw.systems(), draw.systems().into_iter().rev().collect()];
    let plays = side_by_side(orders, play_once).into_iter().collect::<Result<Vec<_>>>()?;
    let both = plays[0].iter().flatten().filter_map(|(key, &first)| {
        let second = *plays[1].iter().find_map(|share| share.get(key))?;
        let (design, figure) = key.clone();
        (design != "warm-up").then_some(Measured { broker, design, figure, first, second })
    });
    Ok(both.collect())
}

pub fn side_by_side<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().expect("no play panics")).collect()
    })
}

impl Running {
    fn start(broker: Broker, scenario: &str, folder: &Path) -> Result<Self> {
        let kind = ["--kind", broker.name()];
        let classpath = output(Command::new(TEST_BROKER).args(kind).arg("--classpath"))?;
        let settings = folder.join("scenario.toml");
        fs::write(&settings, scenario)?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let process = Command::new(TEST_BROKER)
            .args(kind)
            .arg(folder)
            .arg(port.to_string())
            .arg(settings)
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
