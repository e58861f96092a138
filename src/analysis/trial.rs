//! One design run again with some changes, on the same messages.
//!
//! A trial takes the steps of `run FILE --design NAME --set …`, so that command reproduces it.

use super::run::DesignFindings;
use crate::Result;
use crate::data::TraceCache;
use crate::engine::Span;
use crate::metrics::DesignResult;
use crate::scenario::{Change, Design, Scenario, ScenarioFile};

use crate::traffic::workload::Workload;

/// A variant of a scenario, checked and ready for the [`Lab`](super::Lab).
#[derive(Clone, Debug)]
pub(crate) struct Trial {
    /// What `--set` has to say to reproduce it.
    pub set: Vec<Change>,
    /// With only the designs that are tried.
    pub scenario: Scenario,
}

pub(crate) struct Outcome {
    pub result: DesignResult,
    pub findings: DesignFindings,
    pub duration: Span,
}

/// One design of a trial, and its own changes.
pub(crate) struct Variant<'a> {
    pub design: &'a str,
    pub changes: Vec<Change>,
}

impl Trial {
    /// A key of `changes` is written as if `design` were the whole scenario: `consumer.NAME.count`,
    /// `broker.page_size`, `layout`, `traffic`. It takes effect whatever the design overrides.
    pub fn new(file: &ScenarioFile, design: &str, changes: &[Change]) -> Result<Self> {
        Self::of_each(file, &[], &[Variant { design, changes: changes.to_vec() }])
    }

    /// Several designs to compare, each with its own changes after the `common` ones.
    pub fn of_each(file: &ScenarioFile, common: &[Change], variants: &[Variant]) -> Result<Self> {
        let names = Vec::from_iter(variants.iter().map(|variant| variant.design));
        let file = file.with_only_designs(&names);
        let mut set = common.to_vec();
        for variant in variants {
            for change in &variant.changes {
                set.extend(file.for_design(variant.design, change));
            }
        }
        let mut scenario = file.with(&set)?.check_without_sweep()?;
        scenario.retain_designs(&names)?;
        Ok(Self { set, scenario })
    }

    pub fn set_replications(&mut self, replications: u32) {
        self.set.retain(|change| change.keys != ["replications"]);
        self.set.push(Change::new(["replications"], replications));
        self.scenario.replications = replications;
    }

    pub fn design(&self) -> &Design {
        &self.scenario.designs[0]
    }

    /// The messages of all its replications, on average. `None` with a closed loop, which only a run tells.
    pub fn expected_messages(&self, traces: &TraceCache) -> Result<Option<f64>> {
        let workload = Workload::new(self.design(), self.scenario.duration, traces)?;
        let mut messages = 0.0;
        for producer in 0..self.design().producers.len() {
            let Some(sent) = workload.expected_messages(producer) else { return Ok(None) };
            messages += sent;
        }
        Ok(Some(messages * f64::from(self.scenario.replications)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::{Lab, Progress};
    use crate::scenario::Layout;
    use crate::testing::file;
    use crate::text::{key_path, set_arguments};

    const OVERRIDING: &str = r#"
        duration = "2s"
        replications = 2
        producer = [{ name = "in", rate = "100/s", arrivals = "constant" }]
        consumer = [{ name = "it's.out", service = { exponential = "5ms" } }]

        [[design]]
        name = "plain"

        [[design]]
        name = "own"
        consumer."it's.out".count = 2
        broker.page_size = 7
        destination = [{ name = "d", consumers = ["it's.out"], page_size = 9 }]
    "#;

    fn trial() -> Trial {
        let settings = [
            Change::new(["consumer", "it's.out", "count"], 3),
            Change::new(["broker", "page_size"], 50),
            Change::new(["fan_out"], true),
            Change::new(["traffic"], 2),
        ];
        Trial::new(&file(OVERRIDING), "own", &settings).unwrap()
    }

    #[test]
    fn a_setting_takes_effect_whatever_the_design_overrides() {
        let trial = trial();
        let Layout::Listed(listed) = &trial.design().layout else { panic!("it is listed") };
        assert_eq!((trial.design().consumers[0].count, trial.design().fan_out), (3, true));
        assert_eq!(listed[0].settings.page_size, Some(50));
        assert_eq!(
            set_arguments(&trial.set),
            r#"--set 'design.own.consumer."it'\''s.out".count=3' --set design.own.broker.page_size=50 "#
                .to_owned()
                + "--set design.own.destination.d.page_size=50 --set design.own.fan_out=true --set traffic=2"
        );
    }

    #[test]
    fn a_trial_does_not_read_the_other_designs() {
        let broken = file(&OVERRIDING.replace("page_size = 7", "page_size = 'none'"));
        assert!(broken.check().is_err());
        assert_eq!(Trial::new(&broken, "plain", &[]).unwrap().design().name, "plain");
    }

    #[test]
    fn a_run_with_the_reported_settings_gives_the_same_figures() {
        let (trial, traces) = (trial(), TraceCache::default());
        let outcome = Lab::new(&Progress::default()).run_announced(&trial).unwrap();
        let mut file = file(OVERRIDING);
        for argument in trial.set.iter().map(Change::to_string) {
            let (key, value) = key_path::split_assignment(&argument).unwrap();
            file.set(key, value).unwrap();
        }
        let again = crate::run(&file.check().unwrap()).unwrap().designs.remove(1);
        assert_eq!(outcome.result.latency_ms.mean, again.latency_ms.mean);
        assert_eq!(outcome.result.messages.produced, 400.0);
        assert_eq!(trial.expected_messages(&traces).unwrap(), Some(800.0));
    }
}
