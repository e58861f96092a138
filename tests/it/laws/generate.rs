//! Random systems of the kinds that people run, and that have misled a judge.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const KINDS: [&str; 3] = ["a", "b", "c"];

/// From this seed on, a system has a further stage, and may have a resource, a restart or a deployment.
pub const FIRST_WHOLE_SYSTEM: u64 = 1000;

pub struct System {
    /// The scenario without its designs.
    pub workload: String,
    /// Each is a `[[design]]` table, named `d0`, `d1` and so on.
    pub designs: Vec<String>,
    /// The contents of `trace.csv`.
    pub trace: String,
    pub duration_s: u32,
    pub max_messages: u64,
    pub has_objectives: bool,
    /// No client starts, stops, fails or changes its rate.
    pub is_steady: bool,
}

struct Draw {
    random: Xoshiro256PlusPlus,
    system: System,
    /// The messages a second for each consumer.
    per_s: f64,
    consumers: usize,
    is_topic: bool,
}

pub fn system(seed: u64) -> System {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let system = System {
        workload: String::new(),
        designs: Vec::new(),
        trace: String::new(),
        duration_s: random.random_range(20..=60),
        max_messages: 100_000_000,
        has_objectives: random.random_bool(0.7),
        is_steady: true,
    };
    let per_s = f64::from(random.random_range(3..=15));
    let consumers = random.random_range(1..=KINDS.len());
    let is_topic = random.random_bool(0.2);
    let mut draw = Draw { random, system, per_s, consumers, is_topic };
    draw.top_level(seed);
    draw.producer();
    for kind in &KINDS[..consumers] {
        draw.consumer(kind);
    }
    if seed >= FIRST_WHOLE_SYSTEM {
        draw.later_stage();
    } else if draw.system.has_objectives {
        draw.objective();
    }
    draw.designs();
    draw.system
}

impl Draw {
    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.system.workload, "{}", line.as_ref()).unwrap();
    }

    fn one_in(&mut self, chances: u32) -> bool {
        self.random.random_ratio(1, chances)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.random_range(0..choices.len())]
    }

    /// Some seconds that begin in the run, often near its end, and may last beyond it.
    fn period(&mut self) -> [u32; 2] {
        self.system.is_steady = false;
        let end = self.system.duration_s;
        let earliest = if self.one_in(2) { end - 5 } else { 1 };
        let start = self.random.random_range(earliest..end);
        [start, start + self.random.random_range(1..=12)]
    }

    fn top_level(&mut self, seed: u64) {
        let replications = self.pick(&[1, 2, 3, 5]);
        let profile = self.pick(&["activemq", "artemis"]);
        self.line(format!("seed = {seed}\nreplications = {replications}"));
        self.line(format!("duration = '{}s'", self.system.duration_s));
        if self.one_in(4) {
            self.line("warmup = '2s'");
        }
        // A limit cuts the judge's longer runs short, so it has to keep the laws on less evidence.
        if !seed.is_multiple_of(4) {
            self.system.max_messages = 30_000;
        }
        self.line(format!("limits.messages = {}", self.system.max_messages));
        self.line(format!("broker.profile = '{profile}'\nstress.length = '5s'"));
        if seed >= FIRST_WHOLE_SYSTEM && self.one_in(3) {
            let [from, to] = self.period();
            self.line(format!("broker.down = [['{from}s', '{to}s']]"));
        }
    }

    fn producer(&mut self) {
        // A kind more than there are consumers is wanted by nobody.
        let has_unwanted = self.consumers < KINDS.len() && self.one_in(6);
        let mut weights =
            Vec::from_iter(KINDS[..self.consumers].iter().map(|kind| format!("{kind} = 30")));
        if has_unwanted {
            weights.push(format!("{} = 1", KINDS[self.consumers]));
        }
        self.line("[[producer]]\nname = 'shop'");
        self.line(format!("properties.kind.choice = {{ {} }}", weights.join(", ")));
        self.traffic();
        if self.one_in(if has_unwanted { 2 } else { 6 }) {
            let ttl_s = self.pick(&[1, 5, 30]);
            self.line(format!("ttl = '{ttl_s}s'"));
        }
        if self.one_in(6) {
            let groups = self.pick(&[3, 50]);
            self.line(format!("properties.JMSXGroupID.range = [1, {groups}]"));
        }
        if self.one_in(3) {
            self.line("persistent = true");
        }
    }

    fn traffic(&mut self) {
        let rate = self.per_s * self.consumers as f64;
        match self.random.random_range(0..8) {
            0 | 1 => {
                let [from, to] = self.period();
                let burst = rate * self.pick(&[2.0, 5.0, 12.0]);
                let step = |at, rate| format!("{{ at = '{at}s', rate = '{rate}/s' }}");
                let steps = [step(0, rate), step(from, burst), step(to, rate)];
                self.line(format!("schedule = [{}]", steps.join(", ")));
            }
            2 => {
                let [from, _] = self.period();
                let later = rate * self.pick(&[0.5, 1.3, 2.0]);
                self.line(format!(
                    "schedule = [{{ at = '0s', rate = '{rate}/s' }}, {{ at = '{from}s', rate = '{later}/s' }}]"
                ));
            }
            3 => self.trace(rate),
            _ => self.line(format!("rate = '{rate}/s'")),
        }
    }

    /// A recording with a burst, which may be longer than the run.
    fn trace(&mut self, rate: f64) {
        let [from, to] = self.period().map(f64::from);
        let end_s = f64::from(self.system.duration_s) * self.pick(&[0.8, 1.0, 1.5]);
        self.system.trace = "time\n".to_owned();
        let mut time_s = 0.0;
        while time_s < end_s {
            writeln!(self.system.trace, "{time_s:.4}").unwrap();
            let speed = if (from..to).contains(&time_s) { 3.0 * rate } else { rate };
            time_s += self.random.random_range(0.0..2.0) / speed;
        }
        self.line("trace = 'trace.csv'");
    }

    fn consumer(&mut self, kind: &str) {
        self.line(format!("[[consumer]]\nname = 'for_{kind}'\nselector = \"kind = '{kind}'\""));
        let instances = if self.is_topic { 1 } else { self.pick(&[1, 2, 4]) };
        if !self.is_topic && self.one_in(4) {
            self.line(format!("concurrency = '1-{instances}'\nack = 'transacted'"));
        } else {
            self.line(format!("count = {instances}"));
        }
        let load = self.pick(&[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.9, 1.1]);
        let service_ms = (1e3 * load * f64::from(instances) / self.per_s).round();
        let service = match self.random.random_range(0..3) {
            0 => format!("'{service_ms}ms'"),
            1 => format!("{{ exponential = '{service_ms}ms' }}"),
            _ => format!("{{ lognormal = {{ mean = '{service_ms}ms', sd = '{service_ms}ms' }} }}"),
        };
        self.line(format!("service = {service}"));
        if self.one_in(2) {
            let prefetch = self.pick(&[1, 10]);
            self.line(format!("prefetch = {prefetch}"));
        }
        if self.is_topic && self.one_in(2) {
            self.line("durable = true");
        }
        if self.one_in(4) {
            let trouble = self.pick(&["offline", "hung", "failing"]);
            let [from, to] = self.period();
            self.line(format!("{trouble} = [['{from}s', '{to}s']]"));
        } else if self.one_in(10) {
            self.line("failure_rate = 0.01");
        }
    }

    /// A consumer of what `for_a` sends on. It follows the table of the last of the other consumers.
    fn later_stage(&mut self) {
        let uses = if self.one_in(2) { "uses = 'db'" } else { "" };
        self.line(uses);
        self.consumer("z");
        self.line(uses);
        if self.one_in(3) {
            let [from, to] = self.period();
            let deployment = format!("rolling = {{ at = '{from}s', each = '2s' }}");
            let trouble =
                self.pick(&[&deployment, &format!("crashes = [['{from}s', '{to}s']]")]).clone();
            self.line(trouble);
        }
        let (share, slots) = (self.pick(&[0.5, 1.0]), self.pick(&[2, 4, 8]));
        self.line(format!("[[resource]]\nname = 'db'\nslots = {slots}"));
        self.line("[[producer]]\nname = 'onward'\nafter = 'for_a'\nproperties.kind = 'z'");
        self.line(format!("share = {share}\npersistent = true"));
        if self.system.has_objectives {
            let limit = self.pick(&["3s", "10s", "30s"]);
            self.line(format!(
                "[[objective]]\nfrom = 'shop'\nconsumer = 'for_z'\nwithin = '{limit}'"
            ));
        }
    }

    fn objective(&mut self) {
        let limit = self.pick(&["1s", "3s", "10s", "30s"]);
        let bound = match self.random.random_range(0..4) {
            0 => format!("metric = 'latency_ms.p99'\nmax = '{limit}'"),
            1 => format!("metric = 'consumers.for_a.latency_ms.mean'\nmax = '{limit}'"),
            2 => format!("consumer = 'for_a'\nwithin = '{limit}'\nshare = 0.95"),
            _ => format!("within = '{limit}'"),
        };
        self.line(format!("[[objective]]\n{bound}"));
    }

    fn designs(&mut self) {
        let kind = if self.is_topic { "topic" } else { "queue" };
        let mut layouts = vec!["layout = 'single'"];
        if (self.consumers > 1 || self.system.workload.contains("for_z")) && self.one_in(2) {
            layouts
                .push(self.pick(&["layout = 'per-consumer'", "layout = 'split'\nby = ['kind']"]));
        }
        for (index, layout) in layouts.into_iter().enumerate() {
            self.system
                .designs
                .push(format!("[[design]]\nname = 'd{index}'\nkind = '{kind}'\n{layout}\n"));
        }
    }
}
