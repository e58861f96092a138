//! Systems drawn at random. Recorded measurements name only their seed, so a change here voids them.

use crate::Broker;
use crate::consumer::{Consumer, Setting};
use crate::dice::Dice;

const SYSTEMS: usize = 20;
const SECONDS: f64 = 15.0;

/// A first design that is not scored. Java is slow at first, and other JVMs are still starting.
const WARM_UP: &str = "
[[producer]]
name = 'warm-up'
enabled = false
rate = '20/s'

[[consumer]]
name = 'warm-up'
enabled = false

[[design]]
name = 'warm-up'
producer.warm-up.enabled = true
consumer.warm-up.enabled = true
";

#[derive(Clone, Copy, clap::Args)]
pub struct Draw {
    pub seed: u32,
    /// Make every time so many times as long, so that the machine's own delays matter less, and play
    /// as many designs side by side
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=10))]
    pub stretch: u8,
}

/// One workload with two designs, `NAME-a` and `NAME-b`.
pub struct System {
    pub name: String,
    /// The keys of its producer. Consumer N wants the messages whose `kind` is N.
    producer: Vec<String>,
    consumers: Vec<Consumer>,
    is_on_topic: bool,
    /// Where replies go, if its messages are requests.
    replies: Option<&'static str>,
    /// The buffer of an Artemis consumer whose prefetch is above 1.
    window: &'static str,
    alternative: Alternative,
}

/// What design `b` has in place of design `a`, which is one destination with selectors.
#[derive(Clone, Copy)]
enum Alternative {
    QueuePerConsumer,
    QueuePerKind,
    /// A prefetch of 1 where it was larger, and 1,000 where it was 1.
    OtherPrefetch,
}

impl Draw {
    pub fn systems(self) -> Vec<System> {
        let mut dice = Dice::new(self.seed.into());
        let system = |number| System::draw(format!("s{number:02}"), self.stretch.into(), &mut dice);
        (1..=SYSTEMS).map(system).collect()
    }

    /// One scenario with the designs of all `systems`, so that one JVM can play them.
    pub fn scenario(self, systems: &[System], broker: Broker) -> String {
        let (seed, seconds) = (self.seed, SECONDS * f64::from(self.stretch));
        let head = format!("duration = '{seconds}s'\nseed = {seed}\nreplications = 1\n");
        let tables: String = systems.iter().map(|system| system.tables(broker)).collect();
        head + &self.broker_table(broker) + WARM_UP + &tables
    }

    /// One broker serves the whole draw, so its settings are drawn once.
    fn broker_table(self, broker: Broker) -> String {
        let mut dice = Dice::new(!u64::from(self.seed));
        if broker != Broker::Artemis {
            return format!("[broker]\nprioritized = {}\n", dice.chance(0.5));
        }
        let delay_ms = dice.one_of(&[0, 50, 250]) * u32::from(self.stretch);
        format!(
            "[broker]\nprofile = 'artemis'\nmax_redeliveries = {}\nredelivery_delay = '{delay_ms}ms'\n",
            dice.one_of(&[3, 9])
        )
    }
}

impl System {
    fn draw(name: String, stretch: f64, dice: &mut Dice) -> Self {
        use Alternative::*;
        let rate = dice.between(20.0, 70.0).round();
        let wanted = dice.one_of(&[2, 3, 4]);
        let kinds = wanted + usize::from(dice.chance(0.3));
        let weights: Vec<_> = (0..kinds).map(|_| dice.between(2.0, 9.0).round()).collect();
        let setting = Setting {
            stretch,
            is_on_topic: dice.chance(0.25),
            has_outages: dice.chance(0.4),
            has_failures: dice.chance(0.4),
            has_priorities: dice.chance(0.3),
        };
        let overlap = dice.chance(0.4);
        let mut consumers = Vec::new();
        for kind in 0..wanted {
            let selector = match overlap && dice.chance(0.6) {
                true => format!("kind IN ('{kind}', '{}')", (kind + 1) % wanted),
                false => format!("kind = '{kind}'"),
            };
            let offered = rate * weights[kind] / weights.iter().sum::<f64>();
            consumers.push(Consumer::draw(&selector, offered, setting, dice));
        }
        let has_replies = !setting.is_on_topic && dice.chance(0.2);
        Self {
            name,
            producer: producer(rate, &weights, has_replies, setting, dice),
            consumers,
            is_on_topic: setting.is_on_topic,
            replies: has_replies.then(|| dice.one_of(&["selector", "per-client", "temporary"])),
            window: dice.one_of(&["1MiB", "1MiB", "64KiB", "16KiB"]),
            alternative: dice.one_of(&[QueuePerConsumer, QueuePerKind, OtherPrefetch]),
        }
    }

    fn tables(&self, broker: Broker) -> String {
        let name = &self.name;
        let keys = self.producer.join("\n");
        let mut text = format!("\n[[producer]]\nname = '{name}'\nenabled = false\n{keys}\n");
        for (kind, consumer) in self.consumers.iter().enumerate() {
            text += &consumer.table(&format!("{name}-{kind}"), broker);
        }
        text + &self.design(None, broker) + &self.design(Some(self.alternative), broker)
    }

    fn design(&self, alternative: Option<Alternative>, broker: Broker) -> String {
        let (name, letter) = (&self.name, if alternative.is_some() { 'b' } else { 'a' });
        let mut text =
            format!("\n[[design]]\nname = '{name}-{letter}'\nproducer.{name}.enabled = true\n");
        text += match alternative {
            Some(Alternative::QueuePerConsumer) if self.is_on_topic => {
                "layout = 'per-consumer'\nfan_out = true\n"
            }
            Some(Alternative::QueuePerConsumer) => "layout = 'per-consumer'\n",
            Some(Alternative::QueuePerKind) => "layout = 'split'\nby = ['kind']\n",
            _ if self.is_on_topic => "kind = 'topic'\n",
            _ => "",
        };
        if let Some(replies) = self.replies {
            text += &format!("replies = '{replies}'\n");
        }
        if broker == Broker::Artemis {
            text += &format!("broker.consumer_window = '{}'\n", self.window);
        }
        for (kind, consumer) in self.consumers.iter().enumerate() {
            let prefetch = match (alternative, consumer.prefetch) {
                (Some(Alternative::OtherPrefetch), 1) => 1000,
                (Some(Alternative::OtherPrefetch), _) => 1,
                (_, prefetch) => prefetch,
            };
            text += &format!("consumer.{name}-{kind}.enabled = true\n");
            if broker != Broker::Artemis || prefetch == 1 {
                text += &format!("consumer.{name}-{kind}.prefetch = {prefetch}\n");
            }
        }
        text
    }
}

/// The keys of a producer. `weights` say how common each `kind` is, and `n = 1` marks one message in 40.
fn producer(
    rate: f64,
    weights: &[f64],
    has_replies: bool,
    setting: Setting,
    dice: &mut Dice,
) -> Vec<String> {
    let stretch = setting.stretch;
    let kinds: Vec<_> =
        weights.iter().enumerate().map(|(kind, weight)| format!("{kind} = {weight}")).collect();
    let mut keys = vec![
        format!("rate = '{}/s'", rate / stretch),
        format!("burst = {}", dice.one_of(&[1, 1, 1, 10])),
        format!("persistent = {}", dice.chance(0.5)),
        format!("properties.kind.choice = {{ {} }}", kinds.join(", ")),
        "properties.n.range = [1, 40]".to_owned(),
    ];
    if dice.chance(0.3) {
        keys.push(format!("properties.JMSXGroupID.range = [1, {}]", dice.one_of(&[8, 40, 400])));
    }
    if setting.has_priorities {
        keys.push("properties.JMSPriority.choice = [1, 4, 4, 8]".to_owned());
    }
    if dice.chance(0.2) {
        keys.push(format!("ttl = '{}ms'", dice.between(500.0, 4000.0).round() * stretch));
    }
    if has_replies {
        let timeout_ms = dice.between(500.0, 4000.0).round() * stretch;
        keys.push(format!("reply = {{ timeout = '{timeout_ms}ms', clients = 3 }}"));
    } else if dice.chance(0.15) {
        keys.push(format!("batch = {}", dice.one_of(&[3, 10])));
    }
    keys
}
