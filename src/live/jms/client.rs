//! Turns the driver's requests into commands for the JVM, and waits for its reports.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::address::{self, Address};
use super::jvm::{Jvm, missing_class};
use super::outages::{Outages, reconnect_waits};
use super::protocol::{Command, Reader, Report};
use super::workers::Workers;
use super::{consumer, limits, message};
use crate::engine::SimTime;
use crate::live::client::{self, ConnectionId, Event, Inbox, PING_PERIOD, Ping};
use crate::live::endpoint::Endpoint;
use crate::live::plan::{Plan, outlets};
use crate::live::run::{Run, span};
use crate::scenario::{Kind, Producer, Replies};
use crate::vendor::Vendor;
use crate::{Error, Result};

/// Beyond `--timeout`, for a client to load its classes as it first connects.
const LOADING_TIME: Duration = Duration::from_secs(30);
/// The destinations that a producer creates as it connects. Any others delay their first message.
const MAX_CREATED_EARLY: usize = 64;

pub(in crate::live) struct Client<'a> {
    pub(super) jvm: &'a mut Jvm,
    pub(super) endpoint: &'a Endpoint,
    plan: &'a Plan<'a>,
    pub(super) vendor: Vendor,
    /// How many connections there are.
    pub(super) connections: usize,
    /// The connection of each consumer instance.
    pub(super) instances: Vec<ConnectionId>,
    pub(super) readers: FxHashMap<Reader, ConnectionId>,
    /// By instance and producer, the connections for a listener's sends outside its transaction.
    pub(super) outlets: FxHashMap<(usize, usize), ConnectionId>,
    /// Instances that have been told to open, and have not yet done so.
    pub(super) opening: usize,
    /// For each instance, how many closes it has yet to carry out.
    pub(super) closing: Vec<usize>,
    pub(super) last_opened: Instant,
    pub(super) transactions: FxHashMap<usize, Transactions>,
    pub(super) workers: Workers,
    outages: Outages,
    /// When the clock started.
    began: Option<Instant>,
    ping: Ping,
    idle: Duration,
    version: String,
    pub(super) hides_buffers: bool,
}

/// The transfers of a transacted connection: for each commit under way, and last those not yet committed.
pub(super) type Transactions = VecDeque<Vec<usize>>;

impl<'a> Client<'a> {
    const WATCHDOG: ConnectionId = ConnectionId(0);
    /// The connection that the clean-up uses.
    pub(super) const SPARE: ConnectionId = ConnectionId(1);

    pub fn connect(jvm: &'a mut Jvm, endpoint: &'a Endpoint, plan: &'a Plan) -> Result<Self> {
        jvm.check(plan)?;
        let vendor = jvm.vendor;
        let login = Command::new("begin").with_some("user", endpoint.user.as_ref());
        jvm.send(login.with_some("password", endpoint.password.as_ref()));
        jvm.is_in_use = true;
        let mut client = Self {
            jvm,
            endpoint,
            plan,
            vendor,
            connections: 0,
            instances: Vec::new(),
            readers: FxHashMap::default(),
            opening: 0,
            closing: Vec::new(),
            outlets: FxHashMap::default(),
            outages: Outages::new(plan, endpoint.timeout),
            began: None,
            last_opened: Instant::now(),
            transactions: FxHashMap::default(),
            workers: Workers::new(vendor),
            ping: Ping::default(),
            idle: Duration::ZERO,
            version: String::new(),
            hides_buffers: false,
        };
        // The driver's own connections are back as soon as the broker is.
        let waits = plan.down().next().map(|_| PING_PERIOD.as_millis());
        let connect = || Command::new("connect").with_some("reconnect", waits);
        client.open(address::url(vendor, endpoint), connect().with("transacted", true))?;
        client.open(address::url(vendor, endpoint), connect())?;
        client.refuse_queues_in_use()?;
        client.ping.start();
        Ok(client)
    }

    /// A deployed queue may be somebody else's, whose messages the run would consume.
    fn refuse_queues_in_use(&mut self) -> Result<()> {
        let Some(setup) = &self.plan.deployed else { return Ok(()) };
        for (index, destination) in setup.destinations.iter().enumerate() {
            if destination.kind == Kind::Topic {
                continue;
            }
            let name = setup.source(index);
            // To look at a queue creates it, and one of a virtual topic would then get copies too soon.
            let browse =
                Command::new("browse").with("then-delete", destination.virtual_queue.is_some());
            self.jvm.send(browse.on(Self::SPARE).with("kind", "queue").with("name", &name));
            if !self.is_found_empty()? {
                return Err(Error::bad_input(format!(
                    "queue `{name}` holds messages that are not this run's"
                ))
                .help("--as-deployed is for a test broker with empty queues"));
            }
        }
        Ok(())
    }

    fn is_found_empty(&mut self) -> Result<bool> {
        let deadline = Instant::now() + self.endpoint.timeout;
        while Instant::now() < deadline {
            if let Some(Report::Browsed { is_empty }) = self.receive(deadline)? {
                return Ok(is_empty);
            }
        }
        Err(self.endpoint.silence("a look at a queue"))
    }

    /// Nothing but a connection may be expected meanwhile.
    fn open(&mut self, url: Address, command: Command) -> Result<ConnectionId> {
        self.jvm.send(command.with("url", url));
        let loading = if self.connections == 0 { LOADING_TIME } else { Duration::ZERO };
        self.connections += 1;
        let deadline = Instant::now() + self.endpoint.timeout + loading;
        while Instant::now() < deadline {
            if let Some(Report::Connected { version }) = self.receive(deadline)? {
                self.version = self.endpoint.quote(&version);
                return Ok(ConnectionId(self.connections - 1));
            }
        }
        Err(self.endpoint.silence("a login"))
    }

    /// The command for a connection of a producer or a consumer.
    fn client_connection(&self) -> Command {
        Command::new("connect").with_some("reconnect", reconnect_waits(self.plan))
    }

    /// Has a new connection create the destinations, so that no message waits for that.
    fn with_entrances(&self, mut command: Command) -> Command {
        for index in 0..self.plan.topology.destinations.len() {
            if index < MAX_CREATED_EARLY || address::is_exclusive(self.vendor, self.plan, index) {
                let (kind, name) = address::entrance(self.vendor, self.plan, index);
                command = command.with(&format!("{}:{name}", kind.noun()), "");
            }
        }
        command
    }

    /// The run's time at `instant`.
    fn time_at(&self, instant: Instant) -> SimTime {
        SimTime::START + span(self.began.map_or(Duration::ZERO, |began| instant - began))
    }

    pub(super) fn open_reader(&mut self, reader: Reader, on: ConnectionId, source: Command) {
        self.readers.insert(reader, on);
        self.jvm.send(source.on(on).with("inbox", reader));
    }

    pub(super) fn close_reader(&mut self, reader: Reader) {
        if let Some(connection) = self.readers.remove(&reader) {
            self.jvm.send(Command::new("close-inbox").on(connection).with("inbox", reader));
        }
    }

    pub(super) fn close(&mut self, instance: usize) {
        self.closing[instance] += 1;
        self.jvm.send(Command::new("close").with("instance", instance));
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.ping.is_overdue(self.endpoint.timeout)
            || self.outages.excuse_silence(self.time_at(Instant::now()))
    }

    /// The next report. `None` may come before `until`, and does within a fraction of a second.
    pub(super) fn receive(&mut self, until: Instant) -> Result<Option<Report>> {
        if self.ping.send_if_due() {
            self.jvm.send(Command::new("ping").on(Self::WATCHDOG));
        }
        let endpoint = self.endpoint;
        let began = Instant::now();
        let report = self.jvm.receive(endpoint, until.min(began + PING_PERIOD / 2))?;
        self.idle += began.elapsed();
        match report {
            None if !self.is_alive() => return Err(endpoint.silence("a request")),
            Some(Report::Pong { round_trip }) => self.ping.answered(Some(round_trip)),
            Some(Report::Lost { at, reason }) => {
                if self.began.is_some()
                    && self.outages.explain_loss(self.time_at(self.jvm.instant(at)))
                {
                    return Ok(None);
                }
                let cause =
                    format!("{endpoint} closed the connection: {}", endpoint.quote(&reason));
                return Err(Error::failure(cause).help("its log may say why"));
            }
            Some(Report::NoClass { name }) => return Err(missing_class(&name)),
            Some(Report::Error { what, reason }) => return Err(self.refusal(&what, &reason)),
            report => return Ok(report),
        }
        Ok(None)
    }

    pub(super) fn refusal(&self, what: &str, reason: &str) -> Error {
        const ADVICE: &str = "is that the port for the client on --classpath? A login is given by --user \
            and --password, or BROKERSIM_USER and BROKERSIM_PASSWORD";
        let error = self.endpoint.refusal(what, reason);
        match what {
            "the connection" if self.endpoint.is_secure => error.help(ADVICE).help(
                "--ca-file names the authority that signed its certificate, which must be for this host",
            ),
            "the connection" => error.help(ADVICE),
            _ => error,
        }
    }
}

impl client::Client for Client<'_> {
    fn connect(&mut self, producer: &Producer) -> Result<ConnectionId> {
        let url = address::producer_url(self.vendor, self.endpoint, self.plan, producer);
        let is_transacted = producer.batch.is_some();
        let command = self.client_connection().with("transacted", is_transacted);
        let command = self.with_entrances(command);
        let connection = self.open(url, command)?;
        if is_transacted {
            self.transactions.insert(connection.0, VecDeque::from([Vec::new()]));
        }
        Ok(connection)
    }

    fn send(&mut self, run: &Run, connection: ConnectionId, transfer: usize) {
        if let Some(batch) = self.transactions.get_mut(&connection.0).and_then(VecDeque::back_mut) {
            batch.push(transfer);
        }
        if run.sent_with(transfer).next() == Some(transfer) {
            self.jvm.send(message::send(run, self.vendor, transfer).on(connection));
        }
    }

    fn commit(&mut self, connection: ConnectionId) {
        self.transactions.entry(connection.0).or_default().push_back(Vec::new());
        self.jvm.send(Command::new("commit").on(connection));
    }

    /// A body is made only as it is sent, so what waits takes no room.
    fn is_congested(&self, _: ConnectionId) -> bool {
        false
    }

    fn open_inbox(&mut self, Run { plan, log, .. }: &Run, connection: ConnectionId, inbox: Inbox) {
        let open = Command::new("open-inbox");
        let command = match inbox {
            Inbox::Queue(queue) => message::with_destination(open, plan, self.vendor, queue),
            Inbox::Request(_) if plan.design.replies == Replies::Temporary => open,
            Inbox::Request(request) => {
                let sent = &log.messages[request];
                let queue = plan.reply_queue(sent.producer, sent.number);
                message::with_destination(open, plan, self.vendor, queue)
                    .with_some("selector", plan.reply_selector(request))
            }
        };
        self.open_reader(Reader::Replies(inbox), connection, command);
    }

    fn close_inbox(&mut self, inbox: Inbox) {
        self.close_reader(Reader::Replies(inbox));
    }

    fn add_instance(&mut self, run: &Run, index: usize) -> Result<()> {
        let plan = run.plan;
        let instance = &run.instances[index];
        let mut policy = None;
        if let Some(&first) = instance.subscriptions.first() {
            let destination = &plan.topology.destinations[run.subscriptions[first].destination];
            policy = Some(instance.settings.redelivery_policy(&destination.settings));
        }
        let url =
            address::consumer_url(self.vendor, self.endpoint, plan, instance.settings, policy);
        let id = instance.settings.durable.then(|| plan.names.id(index));
        let mut command = self.client_connection().with_some("client-id", id);
        if plan.sends(instance.consumer) {
            command = self.with_entrances(command).with("forwards", true);
        }
        let connection = self.open(url, command)?;
        self.instances.push(connection);
        self.closing.push(0);
        self.jvm.send(consumer::instance(run, index).on(connection));
        for source in consumer::sources(run, self.vendor, index) {
            self.jvm.send(source);
        }
        for producer in outlets(plan.design, instance.settings) {
            let outlet = client::Client::connect(self, &plan.design.producers[producer])?;
            self.outlets.insert((index, producer), outlet);
            self.jvm.send(Command::new("outlet").with("instance", index).on(outlet));
        }
        Ok(())
    }

    fn open_instance(&mut self, run: &mut Run, instance: usize) {
        for &index in &run.instances[instance].subscriptions {
            run.subscriptions[index].needs_removal = run.subscriptions[index].is_durable;
        }
        self.opening += 1;
        self.last_opened = Instant::now();
        self.jvm.send(Command::new("open").with("instance", instance));
    }

    fn close_instance(&mut self, _: &mut Run, instance: usize, _: SimTime) -> Result<()> {
        self.close(instance);
        Ok(())
    }

    fn crash_instance(&mut self, instance: usize) {
        self.jvm.send(Command::new("crash").with("instance", instance));
    }

    fn is_subscribing(&self) -> bool {
        self.opening > 0
    }

    fn start(&mut self, _: &mut Run) -> Result<()> {
        self.began = Some(Instant::now());
        self.jvm.send(Command::new("start"));
        Ok(())
    }

    /// The JVM keeps the consumers' time, so there are no such timers.
    fn wake(&mut self, _: &mut Run, _: usize, _: SimTime) -> Result<()> {
        Ok(())
    }

    fn poll(&mut self, run: &mut Run, until: Instant) -> Result<Option<Event>> {
        let report = self.receive(until)?;
        if report.is_none() {
            self.outages.check_stopped(run.now())?;
        }
        run.log.round_trip = span(self.ping.round_trip());
        // Later on, an instance may have to finish a long service before it opens again.
        let is_setting_up = self.opening > 0 && !run.clock.has_started();
        match report {
            Some(report) => self.handle(run, report),
            None if is_setting_up && self.last_opened.elapsed() > self.endpoint.timeout => {
                Err(self.endpoint.silence("a subscription"))
            }
            None => Ok(None),
        }
    }

    fn clean_up(&mut self, run: &mut Run) -> Result<()> {
        super::cleanup::Cleanup::run(self, run)
    }

    fn idle(&self) -> Duration {
        self.idle
    }

    /// Artemis's client gives the broker's version, and Classic's its own.
    fn server(&self) -> Option<String> {
        let name = self.vendor.name();
        if self.vendor == Vendor::Classic {
            Some(format!("{name} (client {})", self.version))
        } else {
            Some(format!("{name} {}", self.version))
        }
    }

    fn hides_depth(&self) -> bool {
        limits::hides_depth(self.vendor, self.plan)
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = limits::notes(self.vendor, self.plan);
        if self.hides_buffers {
            notes.insert(
                0,
                "This client does not show its prefetch buffer, so `in_flight` leaves that out.",
            );
        }
        notes.into_iter().map(str::to_owned).collect()
    }
}
