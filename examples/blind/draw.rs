//! Systems drawn at random. Recorded measurements name only their seed, so a change here voids them.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::Broker;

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
    rate: f64,
    burst: u32,
    /// How common each value of the property `kind` is. Consumer N wants kind N.
    weights: Vec<f64>,
    groups: Option<u32>,
    ttl_ms: Option<f64>,
    consumers: Vec<Consumer>,
    /// The buffer of an Artemis consumer whose prefetch is above 1.
    window: &'static str,
    alternative: Alternative,
}

struct Consumer {
    selector: String,
    count: u32,
    service: String,
    prefetch: u32,
    offline: Option<(f64, f64)>,
}

/// What design `b` has in place of design `a`, which is one queue with selectors.
#[derive(Clone, Copy)]
enum Alternative {
    QueuePerConsumer,
    QueuePerKind,
    /// A prefetch of 1 where it was larger, and 1,000 where it was 1.
    OtherPrefetch,
}

/// Takes only raw numbers from the generator, as `rand` may change how it samples a range.
struct Dice(Xoshiro256PlusPlus);

impl Dice {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.between(0.0, 1.0) < probability
    }

    fn one_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.between(0.0, options.len() as f64) as usize]
    }
}

impl Draw {
    pub fn systems(self) -> Vec<System> {
        let mut dice = Dice(Xoshiro256PlusPlus::seed_from_u64(self.seed.into()));
        let system = |number| System::draw(format!("s{number:02}"), self.stretch.into(), &mut dice);
        (1..=SYSTEMS).map(system).collect()
    }

    /// One scenario with the designs of all `systems`, so that one JVM can play them.
    pub fn scenario(self, systems: &[System], broker: Broker) -> String {
        let (seed, seconds) = (self.seed, SECONDS * f64::from(self.stretch));
        let profile = if broker == Broker::Artemis { "artemis" } else { "activemq" };
        let head = format!(
            "duration = '{seconds}s'\nseed = {seed}\nreplications = 1\nbroker.profile = '{profile}'\n"
        );
        head + WARM_UP + &systems.iter().map(|system| system.tables(broker)).collect::<String>()
    }
}

impl System {
    fn draw(name: String, stretch: f64, dice: &mut Dice) -> Self {
        use Alternative::*;
        let rate = dice.between(20.0, 70.0).round();
        let wanted = dice.one_of(&[2, 3, 4]);
        let kinds = wanted + usize::from(dice.chance(0.3));
        let weights: Vec<_> = (0..kinds).map(|_| dice.between(2.0, 9.0).round()).collect();
        let (overlap, outages) = (dice.chance(0.4), dice.chance(0.4));
        let consumers = (0..wanted)
            .map(|kind| {
                let selector = match overlap && dice.chance(0.6) {
                    true => format!("kind IN ('{kind}', '{}')", (kind + 1) % wanted),
                    false => format!("kind = '{kind}'"),
                };
                let offered = rate * weights[kind] / weights.iter().sum::<f64>();
                Consumer::draw(selector, offered, outages, stretch, dice)
            })
            .collect();
        Self {
            name,
            rate: rate / stretch,
            burst: dice.one_of(&[1, 1, 1, 10]),
            weights,
            groups: dice.chance(0.3).then(|| dice.one_of(&[8, 40, 400])),
            ttl_ms: dice.chance(0.3).then(|| dice.between(500.0, 4000.0).round() * stretch),
            consumers,
            window: dice.one_of(&["1MiB", "1MiB", "64KiB", "16KiB"]),
            alternative: dice.one_of(&[QueuePerConsumer, QueuePerKind, OtherPrefetch]),
        }
    }

    fn tables(&self, broker: Broker) -> String {
        let Self { name, rate, burst, weights, .. } = self;
        let kinds: Vec<_> =
            weights.iter().enumerate().map(|(kind, weight)| format!("{kind} = {weight}")).collect();
        let mut text = format!(
            "\n[[producer]]\nname = '{name}'\nenabled = false\nrate = '{rate}/s'\nburst = {burst}\n\
             properties.kind.choice = {{ {} }}\n",
            kinds.join(", ")
        );
        if let Some(groups) = self.groups {
            text += &format!("properties.JMSXGroupID.range = [1, {groups}]\n");
        }
        if let Some(ttl) = self.ttl_ms {
            text += &format!("ttl = '{ttl}ms'\n");
        }
        for (kind, consumer) in self.consumers.iter().enumerate() {
            text += &consumer.table(&format!("{name}-{kind}"));
        }
        text + &self.design(None, broker) + &self.design(Some(self.alternative), broker)
    }

    fn design(&self, alternative: Option<Alternative>, broker: Broker) -> String {
        let (name, letter) = (&self.name, if alternative.is_some() { 'b' } else { 'a' });
        let mut text =
            format!("\n[[design]]\nname = '{name}-{letter}'\nproducer.{name}.enabled = true\n");
        match alternative {
            Some(Alternative::QueuePerConsumer) => text += "layout = 'per-consumer'\n",
            Some(Alternative::QueuePerKind) => text += "layout = 'split'\nby = ['kind']\n",
            Some(Alternative::OtherPrefetch) | None => {}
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

impl Consumer {
    fn draw(
        selector: String,
        offered_per_s: f64,
        outages: bool,
        stretch: f64,
        dice: &mut Dice,
    ) -> Self {
        let count = dice.one_of(&[1, 2, 3]);
        let load = dice.between(0.3, 1.3);
        let mean =
            (1e3 * load * f64::from(count) / offered_per_s).clamp(30.0, 400.0).round() * stretch;
        let service = match dice.one_of(&["constant", "uniform", "exponential"]) {
            "constant" => format!("'{mean}ms'"),
            "uniform" => format!("{{ uniform = ['{}ms', '{}ms'] }}", mean * 0.5, mean * 1.5),
            _ => format!("{{ exponential = '{mean}ms' }}"),
        };
        let offline = (outages && dice.chance(0.6)).then(|| {
            let from = dice.between(2.0, 6.0);
            (from * stretch, (from + dice.between(1.0, 4.0)) * stretch)
        });
        Self { selector, count, service, prefetch: dice.one_of(&[1, 10, 100, 1000]), offline }
    }

    fn table(&self, name: &str) -> String {
        let Self { selector, count, service, .. } = self;
        let offline =
            self.offline.map(|(from, to)| format!("offline = [['{from:.2}s', '{to:.2}s']]\n"));
        format!(
            "\n[[consumer]]\nname = '{name}'\nenabled = false\nselector = \"{selector}\"\n\
             count = {count}\nservice = {service}\n{}",
            offline.unwrap_or_default()
        )
    }
}
