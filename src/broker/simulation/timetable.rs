//! What is known beforehand to happen at a set time: consumers coming and going, sweeps, the end of
//! the warm-up, and the disturbances whose drain is timed.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Event, Simulation};
use crate::broker::ids::{ClientId, DestinationId, TeamId};
use crate::engine::{SimTime, Span};
use crate::scenario::{Consumer, Producer, Source};

#[derive(Clone)]
pub(super) enum Appointment {
    EndWarmup,
    Open(Range<usize>),
    Close(Range<usize>),
    Sweep {
        period: Span,
        destinations: Vec<DestinationId>,
    },
    /// Notes the usual backlog, and books the timing of the drain for `until`.
    Disturbance {
        name: String,
        consumer: Option<usize>,
        until: SimTime,
    },
    TimeDrain {
        name: String,
        consumer: Option<usize>,
        usual: u64,
    },
}

impl Simulation<'_> {
    /// Consumers that are there from the start open now.
    pub(super) fn fill_timetable(&mut self) {
        let design = self.plan.design;
        self.book(SimTime::START + self.plan.warmup, Appointment::EndWarmup);
        for producer in &design.producers {
            self.book_bursts(producer);
        }
        for (index, consumer) in design.consumers.iter().enumerate() {
            let teams = self.plan.teams_of(index);
            self.book_outages(index, consumer);
            for span in consumer.spans_open() {
                if span.start == SimTime::START {
                    self.open_teams(teams.clone());
                } else {
                    self.book(span.start, Appointment::Open(teams.clone()));
                }
                self.book(span.end, Appointment::Close(teams.clone()));
            }
        }
        self.book_sweeps();
    }

    fn book_bursts(&mut self, producer: &Producer) {
        if producer.backlog > 0 {
            let name = format!("the starting backlog of {}", producer.name);
            let usual = self.recorder.usual_backlog(SimTime::START, None);
            self.book(SimTime::START, Appointment::TimeDrain { name, consumer: None, usual });
        }
        let name = format!("the burst of {}", producer.name);
        let mut book = |from, until| {
            self.book(from, Appointment::Disturbance { name: name.clone(), consumer: None, until })
        };
        let mut rise = producer.start;
        if let Source::Schedule(steps) = &producer.source {
            let mut has_risen = true;
            for pair in steps
                .windows(2)
                .filter(|pair| (producer.start..producer.stop).contains(&pair[1].at))
            {
                let rises = pair[1].per_second > pair[0].per_second;
                if rises {
                    rise = pair[1].at;
                } else if has_risen && pair[1].per_second < pair[0].per_second {
                    book(rise, pair[1].at);
                }
                has_risen = rises || (has_risen && pair[1].per_second == pair[0].per_second);
            }
        }
        book(rise, producer.stop);
    }

    fn book_outages(&mut self, index: usize, consumer: &Consumer) {
        let late_start = (consumer.start > SimTime::START)
            .then_some(("late start", SimTime::START..consumer.start));
        let outages = consumer.offline.iter().map(|span| ("outage", span.clone()));
        let failures = consumer.failing.iter().map(|span| ("failures", span.clone()));
        for (what, span) in late_start.into_iter().chain(outages).chain(failures) {
            let name = format!("the {what} of {}", consumer.name);
            self.book(
                span.start,
                Appointment::Disturbance { name, consumer: Some(index), until: span.end },
            );
        }
    }

    /// One appointment for each period, rather than one for each of ten thousand queues.
    fn book_sweeps(&mut self) {
        let expires = |producer: &Producer| {
            producer.ttl.is_some() || producer.reply.is_some_and(|reply| reply.ttl.is_some())
        };
        let any_expire = self.plan.design.producers.iter().any(expires);
        let mut by_period = BTreeMap::<Span, Vec<DestinationId>>::new();
        for id in (0..self.destinations.len()).map(DestinationId::from) {
            let settings = self.settings(id);
            if let Some(period) = settings.expiry_period.filter(|period| !period.is_zero())
                && (any_expire || settings.sweep_size.is_some())
            {
                by_period.entry(period).or_default().push(id);
            }
        }
        for (period, destinations) in by_period {
            let sweeps = (self.plan.duration.as_nanos() / period.as_nanos()) as f64;
            let remedy = "lengthen `expiry_period`, lower `duration`";
            self.foresee(
                sweeps * destinations.len() as f64,
                "sweeping for expired messages",
                remedy,
            );
            self.book(SimTime::START + period, Appointment::Sweep { period, destinations });
        }
    }

    /// What would happen just as the run ends does not.
    fn book(&mut self, at: SimTime, appointment: Appointment) {
        if at < self.end {
            self.events.schedule(at, Event::Appointment(self.timetable.len() as u32));
            self.timetable.push(appointment);
        }
    }

    pub(super) fn on_appointment(&mut self, index: u32) {
        match self.timetable[index as usize].clone() {
            Appointment::EndWarmup => self.end_warmup(),
            Appointment::Open(teams) => self.open_teams(teams),
            Appointment::Close(teams) => self.close_teams(teams),
            Appointment::Sweep { period, destinations } => {
                for destination in destinations {
                    self.count_against_limits();
                    self.sweep(destination);
                }
                self.retry_blocked_soon();
                if self.now + period < self.end {
                    self.events.schedule(self.now + period, Event::Appointment(index));
                }
            }
            Appointment::Disturbance { name, consumer, until } => {
                let usual = self.recorder.usual_backlog(self.now, consumer);
                self.book(until.max(self.now), Appointment::TimeDrain { name, consumer, usual });
            }
            Appointment::TimeDrain { name, consumer, usual } => {
                self.recorder.time_drain(self.now, name, consumer, usual)
            }
        }
    }

    fn end_warmup(&mut self) {
        if !self.plan.warmup.is_zero() {
            self.recorder.end_warmup();
            self.processor.end_warmup();
        }
    }

    fn open_teams(&mut self, teams: Range<usize>) {
        let clients = self.clients_of(teams);
        clients.iter().for_each(|&(_, client)| self.open_client(client));
        self.settle_destinations_of(&clients);
    }

    /// All close before any pass, so that none is handed what another gives back.
    fn close_teams(&mut self, teams: Range<usize>) {
        let clients = self.clients_of(teams);
        clients.iter().for_each(|&(team, client)| self.close_client(client, team));
        self.settle_destinations_of(&clients);
    }

    fn clients_of(&self, teams: Range<usize>) -> Vec<(TeamId, ClientId)> {
        teams
            .flat_map(|team| {
                self.teams[team].clients.clone().map(move |client| (team.into(), client.into()))
            })
            .collect()
    }

    fn settle_destinations_of(&mut self, clients: &[(TeamId, ClientId)]) {
        for &(_, client) in clients {
            for (destination, _) in self.clients[client].seats.clone() {
                self.settle(destination);
            }
        }
    }
}
