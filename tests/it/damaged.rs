//! A damaged dump, configuration or export is read or refused by name, and never panics.

use brokersim::ScenarioFile;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::support::{brokersim_in, in_repository};

/// A file in `tests/data`, and a command that reads it as `input`. `{}` is that file's folder.
const READINGS: [(&str, &str); 18] = [
    ("inspect/written/queue-stat.txt", "inspect input"),
    ("inspect/written/metrics.txt", "init s.toml --from input"),
    ("inspect/written/one-mbean.json", "inspect input"),
    ("inspect/artemis-losses/after.json", "init s.toml --from {}/before.json --from input"),
    ("inspect/classic-poison/after.json", "inspect {}/before.json input"),
    (
        "format-1/busy-result.json",
        "run {}/busy.toml --set duration=1s --try-fixes never --baseline input",
    ),
    ("inspect/slow-selector/after.json", "inspect {}/before.json input"),
    ("inspect/topics/after.json", "init s.toml --from {}/before.json --from input"),
    ("inspect/artemis/after.json", "init s.toml --from {}/before.json --from input"),
    ("inspect/artemis/browse.json", "inspect {}/before.json {}/after.json input"),
    ("inspect/selector-gap/query.txt", "init s.toml --from input"),
    ("inspect/selector-gap/dstat.txt", "inspect input"),
    ("inspect/selector-gap/browse.txt", "init s.toml --from {}/after.json --from input"),
    ("activemq-xml/shop.xml", "init s.toml --from input"),
    ("activemq-xml/broker.xml", "init s.toml --from input"),
    ("counts/cloudwatch-data.json", "init s.toml --counts input"),
    ("counts/prometheus-range.json", "init s.toml --counts input"),
    ("counts/grafana.csv", "init s.toml --counts input --counts-are counts"),
];

#[rustfmt::skip]
const ODD_WORDS: &[&str] = &[
    "", "0", "-1", "0.5", "1e308", "9223372036854775807", "99999999999999999999", "NaN", "null", "true", "年", "{}", "\\n",
];

/// Puts each odd word in the place of one of the text's numbers, or else of one of its words.
fn damage(mut text: String, edits: &[(Index, bool, &str)]) -> String {
    for &(place, is_number, odd) in edits {
        let belongs = |it: char| if is_number { it.is_ascii_digit() } else { it.is_alphanumeric() };
        let words = Vec::from_iter(text.split(|it| !belongs(it)).filter(|it| !it.is_empty()));
        let word = *place.get(&words);
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        text.replace_range(start..start + word.len(), odd);
    }
    text
}

proptest! {
    #![proptest_config(Config {
        cases: 900,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn what_is_not_refused_gives_a_scenario_that_loads(
        (file, line) in select(&READINGS),
        edits in prop::collection::vec((any::<Index>(), any::<bool>(), select(ODD_WORDS)), 1..4),
    ) {
        let (sample, folder) = (in_repository("tests/data").join(file), tempfile::tempdir()?);
        std::fs::write(folder.path().join("input"), damage(std::fs::read_to_string(&sample)?, &edits))?;
        let beside = sample.parent().unwrap().display().to_string();
        let words = line.split(' ').map(|word| word.replace("{}", &beside));
        let output = brokersim_in(folder.path(), &[]).args(words).output()?;
        let told = String::from_utf8_lossy(&output.stderr);
        match output.status.code() {
            Some(0) if line.starts_with("init") => drop(ScenarioFile::open(folder.path().join("s.toml"))?.check()?),
            Some(0 | 1) => {}
            status => prop_assert!(status == Some(2) && told.contains("input"), "{told}"),
        }
    }
}
