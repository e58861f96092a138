//! Takes one sample: finds where each message of a consumer is.

use super::cadence::Sample;
use super::causes::{Hindered, Holdings};
use super::details::Hogging;
use super::{Listing, WaitSampler};
use crate::engine::SimTime;
use crate::model::broker::ids::{MessageId, SessionId};
use crate::model::broker::{Broker, Obstacle};
use crate::model::sim::consumers::{Consumers, Instance};
use crate::model::sim::resources::Slots;
use crate::model::sim::server::ListenerSends;
use crate::model::sim::timeline::Timeline;
use crate::scenario::TroubleKind;

/// What a sample looks at.
#[derive(Clone, Copy)]
pub(in crate::model::sim) struct Scene<'a> {
    pub consumers: &'a Consumers<'a>,
    pub broker: &'a Broker,
    pub resources: &'a [Slots],
    pub listener_sends: &'a ListenerSends,
    pub is_down: bool,
}

/// One sample of a consumer, while it goes from pool to pool.
struct Survey<'a> {
    listener_sends: &'a ListenerSends,
    hindered: Hindered,
    instances: &'a [Instance],
    broker: &'a Broker,
    /// The sessions and readers that it has looked at.
    visits: usize,
    /// The messages that are out of every selector's sight, and a reader that wants some of them.
    unseen: u64,
    starved_reader: Option<usize>,
}

impl WaitSampler<'_> {
    /// Charges a consumer's messages for the interval that this sample stands for, and books the next.
    #[inline(never)]
    pub fn sample(&mut self, consumer: u32, scene: Scene<'_>, time: &mut Timeline) {
        let index = consumer as usize;
        let sample = self.consumers[index].cadence.sample(time.now);
        self.consumers[index].history.catch_up(time.now);
        let Scene { broker, listener_sends, .. } = scene;
        let hindered = self.hindered(index, scene, time.now);
        let instances = &scene.consumers.instances;
        let mut survey = Survey {
            instances,
            broker,
            listener_sends,
            hindered,
            visits: 0,
            unseen: 0,
            starved_reader: None,
        };
        let mut listed = std::mem::take(&mut self.consumers[index].listed);
        listed.retain(|&pool| self.sample_pool(pool as usize, sample, &mut survey));

        let sampled = &mut self.consumers[index];
        if let Some(id) = survey.starved_reader {
            let reader = &self.readers[id];
            let starvation = sampled.history.details.starvation.get_or_insert_default();
            starvation.note(survey.unseen, reader.destination, Some(reader.filter), broker);
        }
        sampled.listed = listed;
        if !sampled.listed.is_empty() {
            sampled.cadence.note_messages(survey.visits);
            self.book_sample(consumer, time);
        }
    }

    fn hindered(&self, consumer: usize, scene: Scene<'_>, now: SimTime) -> Hindered {
        let design = self.plan.design;
        let resource = design.resource_of(&design.consumers[consumer]);
        let slowdown =
            resource.and_then(|it| design.resources[it].troubles.at(TroubleKind::Slow, now));
        Hindered {
            broker_is_down: scene.is_down,
            resource_is_full: resource.is_some_and(|it| scene.resources[it].is_full()),
            resource_is_slow: slowdown.is_some_and(|slow| slow.times > 1.0),
        }
    }

    /// Returns whether it has any messages.
    fn sample_pool(&mut self, id: usize, sample: Sample, survey: &mut Survey<'_>) -> bool {
        let pool = &mut self.pools[id];
        let consumer = pool.consumer as usize;
        if pool.backlog == 0 {
            if let Listing::Sampled = std::mem::take(&mut pool.listing) {
                self.accounts[id].note_empty(sample.at, &mut self.consumers[consumer].history);
            }
            return false;
        }
        if let Listing::New { finished, first_sent } = pool.listing {
            self.accounts[id].start_from(0, finished, first_sent);
            pool.listing = Listing::Sampled;
        }
        let holdings = self.holdings(id, survey);
        let history = &mut self.consumers[consumer].history;
        self.accounts[id].charge(&self.pools[id], &holdings, sample, history);
        true
    }

    fn holdings(&mut self, pool: usize, survey: &mut Survey<'_>) -> Holdings {
        let account = &self.accounts[pool];
        survey.visits += account.readers.len() + account.sessions.len();
        let mut holdings = Holdings { hindered: survey.hindered, ..Holdings::default() };
        for &id in &account.readers {
            let reader = &self.readers[id as usize];
            if reader.queued == 0 {
                continue;
            }
            let obstacle = survey.broker.obstacle(reader.destination, reader.filter);
            holdings.queued[obstacle as usize] += reader.queued;
            if obstacle == Obstacle::Window {
                survey.unseen += u64::from(reader.queued);
                survey.starved_reader = Some(id as usize);
            }
        }
        let mut fullest = None;
        for (id, instance) in
            account.sessions.clone().zip(&survey.instances[account.sessions.clone()])
        {
            let sends = || survey.listener_sends.get(&SessionId::from(id));
            holdings.sessions.add(instance, || sends().is_some_and(|it| it.blocked_by.is_some()));
            if let Some((held, last)) = instance.session.buffered()
                && fullest.is_none_or(|(most, _)| held > most)
            {
                fullest = Some((held, last.message));
            }
        }
        if let Some((held, last)) = fullest {
            holdings.is_pinned = survey.broker.is_pinned(last);
            let rival = self.idle_rival(pool, last, survey);
            holdings.has_idle_rival = rival.is_some();
            if !holdings.is_pinned {
                self.note_hogging(pool, held as u32, last, rival, survey.broker);
            }
        }
        holdings
    }

    /// The consumer of another pool that could start on `message`, which stands for its whole buffer.
    fn idle_rival(
        &self,
        pool: usize,
        message: MessageId,
        survey: &mut Survey<'_>,
    ) -> Option<usize> {
        for id in self.wanting(survey.broker.messages.match_set(message)) {
            let rival = self.readers[id].pool as usize;
            if rival == pool {
                continue;
            }
            for instance in &survey.instances[self.accounts[rival].sessions.clone()] {
                survey.visits += 1;
                if instance.session.is_idle() {
                    return Some(self.pools[rival].consumer as usize);
                }
            }
        }
        None
    }

    /// An instance may run dry at any time while this one has `held` so many, so none need be idle yet.
    fn note_hogging(
        &mut self,
        pool: usize,
        held: u32,
        last: MessageId,
        idle_rival: Option<usize>,
        broker: &Broker,
    ) {
        let consumer = self.pools[pool].consumer as usize;
        let hogging = &mut self.consumers[consumer].history.details.hogging;
        let destination = broker.destination_of(last).index();
        let known = hogging.get_or_insert(Hogging {
            destination,
            most_held: held,
            idle_consumer: consumer,
        });
        if held > known.most_held || idle_rival.is_some() {
            known.destination = destination;
            known.most_held = known.most_held.max(held);
            known.idle_consumer = idle_rival.unwrap_or(known.idle_consumer);
        }
    }
}
