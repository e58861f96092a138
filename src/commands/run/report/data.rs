//! A run's figures for other programs: CSV tables and an HdrHistogram log.

use std::time::Duration;

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};

use super::ranking::{self, Ranking};
use crate::metrics::{BucketLatency, DesignResult, IncidentResult, Latencies, RunResult};
use crate::render::csv::{Csv, Field, Figure};

/// How many consumers or destinations get a series over time. All of 10,000 would take 100 MB.
const MAX_SERIES: usize = 101;

pub(super) fn summary(result: &RunResult) -> Vec<u8> {
    let mut csv = Csv::new(["design"].into_iter().chain(Figure::HEADINGS));
    for design in &result.designs {
        for figure in Figure::all(design) {
            let mut row = vec![Field::Text(&design.name)];
            row.extend(figure.fields());
            csv.row(row);
        }
    }
    csv.finish()
}

pub(super) fn time_series(result: &RunResult) -> Vec<u8> {
    let mut csv = Csv::new([
        "design",
        "time_s",
        "depth_mean",
        "depth_peak",
        "offered_per_s",
        "consumed_per_s",
        "cpu_utilization",
        "threads",
    ]);
    for design in &result.designs {
        let series = &design.detail.series;
        let columns = [
            &series.depth_mean,
            &series.depth_peak,
            &series.offered_per_s,
            &series.consumed_per_s,
            &series.cpu_utilization,
            &series.threads,
        ];
        for bucket in 0..series.depth_mean.len() {
            let mut row = vec![Field::Text(&design.name), start_of_bucket(design, bucket)];
            for column in columns {
                row.push(Field::Number(column.get(bucket).copied()));
            }
            csv.row(row);
        }
    }
    csv.finish()
}

pub(super) fn depth_series(result: &RunResult) -> Vec<u8> {
    let mut csv = Csv::new(["design", "scope", "name", "time_s", "depth_mean"]);
    for design in &result.designs {
        let series = &design.detail.series;
        let consumers = Vec::from_iter(design.consumers.keys());
        add_depths(&mut csv, design, "consumer", &consumers, &design.detail.trends.consumer_depth);
        let destinations = Vec::from_iter(design.destinations.keys());
        add_depths(&mut csv, design, "destination", &destinations, &series.destination_depth);
    }
    csv.finish()
}

/// Adds the deepest series by name, and the sum of the rest without a name.
fn add_depths(
    csv: &mut Csv,
    design: &DesignResult,
    scope: &str,
    names: &[&String],
    depths: &[Vec<f32>],
) {
    let mut deepest = Ranking::new();
    for (index, series) in depths.iter().enumerate().take(names.len()) {
        deepest.add(index, series.iter().sum::<f32>().into());
    }
    for batch in deepest.batches(MAX_SERIES) {
        let name = if let [only] = batch[..] { names[only].as_str() } else { "" };
        let members = Vec::from_iter(batch.iter().map(|&index| &depths[index]));
        for bucket in 0..members[0].len() {
            let depth: f32 = members.iter().map(|depths| depths[bucket]).sum();
            csv.row(vec![
                Field::Text(&design.name),
                Field::Text(scope),
                Field::Text(name),
                start_of_bucket(design, bucket),
                Field::Number(Some((f64::from(depth) * 1e4).round() / 1e4)),
            ]);
        }
    }
}

pub(super) fn latency_series(result: &RunResult) -> Vec<u8> {
    let mut csv = Csv::new(["design", "consumer", "time_s", "messages", "mean_ms", "max_ms"]);
    let shown = ranking::consumers(result).select(MAX_SERIES).shown;
    for design in &result.designs {
        let series = &design.detail.trends.consumer_latency_ms;
        for (name, buckets) in design.consumers.keys().zip(series) {
            if !shown.contains(&name.as_str()) {
                continue;
            }
            for (index, bucket) in buckets.iter().enumerate() {
                let mean = BucketLatency::mean_of([bucket]);
                csv.row(vec![
                    Field::Text(&design.name),
                    Field::Text(name),
                    start_of_bucket(design, index),
                    Field::Number(Some(bucket.count)),
                    Field::Number(mean),
                    Field::Number(mean.map(|mean| bucket.max.max(mean))),
                ]);
            }
        }
    }
    csv.finish()
}

pub(super) fn incidents(result: &RunResult) -> Vec<u8> {
    let mut csv = Csv::new(["design", "consumer", "from_s", "time_s", "backlog", "age_ms"]);
    for design in &result.designs {
        for IncidentResult { consumer, from_ms, series, .. } in &design.incidents {
            for (index, &at_ms) in series.at_ms.iter().enumerate() {
                csv.row(vec![
                    Field::Text(&design.name),
                    Field::Text(consumer),
                    seconds(*from_ms),
                    seconds(at_ms),
                    Field::Number(Some(series.backlog[index])),
                    Field::Number(Some(series.age_ms[index])),
                ]);
            }
        }
    }
    csv.finish()
}

fn start_of_bucket(design: &DesignResult, bucket: usize) -> Field<'static> {
    seconds(design.detail.trends.bucket_ms * bucket as f64)
}

/// A time in seconds, rounded to the clock's nanosecond.
fn seconds(ms: f64) -> Field<'static> {
    Field::Number(Some((ms * 1e6).round() / 1e9))
}

/// One interval for each design, and for each of its consumers, producers and round trips.
pub(super) fn histogram_log(result: &RunResult) -> Vec<u8> {
    const IN_MEMORY: &str = "writing to memory cannot fail";
    let start = duration(result.warmup_ms);
    let length = duration(result.duration_ms - result.warmup_ms);
    let mut file = Vec::new();
    let mut serializer = V2DeflateSerializer::new();
    let mut log = IntervalLogWriterBuilder::new()
        .add_comment("[Histogram log format version 1.3]")
        .add_comment(
            "Latencies in nanoseconds, merged over the replications. The third column is in ms.",
        )
        .with_max_value_divisor(1e6)
        .begin_log_with(&mut file, &mut serializer)
        .expect(IN_MEMORY);
    for design in &result.designs {
        for (tag, latencies) in tagged_latencies(design) {
            log.write_histogram(&latencies.histogram(), start, length, Tag::new(&tag))
                .expect(IN_MEMORY);
        }
    }
    file
}

fn duration(ms: f64) -> Duration {
    Duration::from_secs_f64(ms.max(0.0) / 1e3)
}

fn tagged_latencies(design: &DesignResult) -> Vec<(String, &Latencies)> {
    let detail = &design.detail;
    let prefix = percent_encoded(&design.name);
    let mut tagged = vec![(prefix.clone(), &detail.latencies)];
    let scopes = [
        ("consumer", &detail.consumer_latencies),
        ("producer", &detail.producer_latencies),
        ("round-trip", &detail.round_trips),
    ];
    for (scope, by_name) in scopes {
        for (name, latencies) in by_name {
            tagged.push((format!("{prefix}/{scope}/{}", percent_encoded(name)), latencies));
        }
    }
    tagged
}

/// A tag takes no spaces or commas. Percent-encoding keeps different names apart.
fn percent_encoded(name: &str) -> String {
    let mut encoded = String::new();
    for letter in name.chars() {
        if letter.is_alphanumeric() || "-_.".contains(letter) {
            encoded.push(letter);
            continue;
        }
        for byte in letter.to_string().bytes() {
            encoded += &format!("%{byte:02X}");
        }
    }
    encoded
}

#[cfg(test)]
mod tests {
    use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};

    use super::*;
    use crate::commands::run::report::samples;

    #[test]
    fn the_summary_has_a_row_for_each_figure_with_its_interval() {
        let csv = String::from_utf8(summary(&samples::result("x", 1, 1))).unwrap();
        for row in [
            "design,scope,name,metric,value,low,high",
            "x-0,design,,latency_ms.p99,20,10,20",
            "x-0,design,,unstable,1,,",
            "x-0,consumer,x-consumer-0,latency_ms.mean,10.5,,",
            "x-0,producer,x,round_trip_ms.p50,,,",
        ] {
            assert!(csv.lines().any(|line| line == row), "{row} is not in\n{csv}");
        }
    }

    #[test]
    fn depths_past_the_deepest_hundred_are_summed() {
        let csv = String::from_utf8(depth_series(&samples::result("x", 1, 105))).unwrap();
        let first =
            |row: &&str| row.starts_with("x-0,destination,") && row.split(',').nth(3) == Some("0");
        let rows: Vec<_> = csv.lines().filter(first).collect();
        assert_eq!(rows.len(), 101);
        assert_eq!(
            [rows[0], rows[100]],
            ["x-0,destination,x-consumer-104,0,104", "x-0,destination,,0,10"]
        );
    }

    #[test]
    fn the_log_reads_back_whatever_the_names() {
        let log = histogram_log(&samples::result("a b,\n退", 1, 1));
        let intervals = IntervalLogIterator::new(&log).filter_map(|entry| match entry.unwrap() {
            LogEntry::Interval(interval) => {
                Some((interval.tag()?.as_str(), interval.max().round()))
            }
            _ => None,
        });
        let expected = [
            ("a%20b%2C%0A退-0", 20.0),
            ("a%20b%2C%0A退-0/consumer/a%20b%2C%0A退-consumer-0", 20.0),
        ];
        assert_eq!(intervals.collect::<Vec<_>>(), expected);
    }
}
