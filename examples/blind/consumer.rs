//! A consumer drawn at random: how it receives and acknowledges, and what goes wrong with it.

use crate::Broker;
use crate::dice::Dice;

/// What the consumers of one system have in common.
#[derive(Clone, Copy)]
pub struct Setting {
    pub stretch: f64,
    pub is_on_topic: bool,
    pub has_outages: bool,
    pub has_failures: bool,
    pub has_priorities: bool,
}

pub struct Consumer {
    pub prefetch: u32,
    keys: Vec<String>,
    /// Classic's client has a redelivery policy of its own.
    classic_keys: Vec<String>,
}

impl Consumer {
    pub fn draw(selector: &str, offered_per_s: f64, setting: Setting, dice: &mut Dice) -> Self {
        let Setting { stretch, is_on_topic, .. } = setting;
        // On a topic every thread would get a copy of its own.
        let threads = if is_on_topic { 1 } else { dice.one_of(&[1, 2, 3]) };
        let mut keys = vec![format!("selector = \"{selector}\"")];
        keys.push(service(f64::from(threads) / offered_per_s, stretch, dice));
        keys.extend(session(threads, stretch, dice));
        if is_on_topic && dice.chance(0.7) {
            keys.push("durable = true".into());
        }
        if !is_on_topic && setting.has_priorities && dice.chance(0.3) {
            keys.push("priority = 5".into());
        }
        if setting.has_outages && dice.chance(0.6) {
            let from = dice.between(2.0, 6.0) * stretch;
            let to = from + dice.between(1.0, 4.0) * stretch;
            keys.push(format!("offline = [['{from:.2}s', '{to:.2}s']]"));
        }
        let mut classic_keys = Vec::new();
        if setting.has_failures && dice.chance(0.7) {
            keys.push(
                dice.one_of(&["failure_rate = 0.03", "failure_rate = 0.1", "fails = 'n = 1'"])
                    .into(),
            );
            classic_keys.push(format!("max_redeliveries = {}", dice.one_of(&[1, 3, 6])));
            classic_keys
                .push(format!("redelivery_delay = '{}ms'", dice.one_of(&[50.0, 250.0]) * stretch));
        }
        Self { prefetch: dice.one_of(&[1, 10, 100, 1000]), keys, classic_keys }
    }

    pub fn table(&self, name: &str, broker: Broker) -> String {
        let mut keys = self.keys.clone();
        if broker != Broker::Artemis {
            keys.extend_from_slice(&self.classic_keys);
        }
        format!("\n[[consumer]]\nname = '{name}'\nenabled = false\n{}\n", keys.join("\n"))
    }
}

/// A service time that keeps its threads from 30% to 130% busy, where `full_load_s` keeps them just busy.
fn service(full_load_s: f64, stretch: f64, dice: &mut Dice) -> String {
    let mean = (1e3 * dice.between(0.3, 1.3) * full_load_s).clamp(30.0, 400.0).round() * stretch;
    match dice.one_of(&["constant", "uniform", "exponential"]) {
        "constant" => format!("service = '{mean}ms'"),
        "uniform" => format!("service.uniform = ['{}ms', '{}ms']", mean * 0.5, mean * 1.5),
        _ => format!("service.exponential = '{mean}ms'"),
    }
}

/// A plain listener, a loop that works in batches, or Spring's container.
fn session(threads: u32, stretch: f64, dice: &mut Dice) -> Vec<String> {
    let count = format!("count = {threads}");
    let timeout = format!("receive_timeout = '{}ms'", 250.0 * stretch);
    match dice.one_of(&["listener", "listener", "batches", "container", "container"]) {
        "listener" => vec![count],
        "batches" => {
            let ack = format!("ack = '{}'", dice.one_of(&["transacted", "client"]));
            vec![count, ack, format!("batch = {}", dice.one_of(&[2, 5, 10])), timeout]
        }
        _ => {
            let concurrency = format!("concurrency = '{}-{threads}'", dice.one_of(&[1, threads]));
            let ack = dice.one_of(&["transacted", "transacted", "on-receive", "client"]);
            vec![concurrency, format!("ack = '{ack}'"), timeout]
        }
    }
}
