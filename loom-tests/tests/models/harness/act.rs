//! Everything that a thread can do in a model.

use std::fmt::Debug;

use modelled_engine::{
    AppSpec, AppState, AskSpec, Device, DeviceChoice, DeviceRequest, Error, ForeignSpec, GangSpec,
    GangStyle, NodeSpec, NodeUpdate, Refusal, Resources, TaskGroup, Time,
};

use super::world::{POOL, QUEUE, World, config};

type App = &'static str;
/// The placeholders of the gang `g` are `g0` and `g1`.
type Ask = &'static str;
type Node = &'static str;
type Cpu = i64;
/// In thousandths of a device.
type Gpu = i64;

const TASK_GROUP: &str = "t";

/// A limit in the one queue. All apps have the same user and group.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Queue(Cpu),
    User(Cpu),
    Group(Cpu),
    Apps(u64),
    /// In the pool of the nodes that have [joined](Act::InPool) it.
    Pool(Cpu),
}

/// One call. Where a name has been used twice, it means the first to have it.
#[derive(Clone, Copy, Debug)]
pub enum Act {
    AddNode(Node, Cpu),
    AddGpuNode(Node, Gpu),
    /// Gives a node the devices 0 and 1.
    ListDevices(Node),
    /// Has the node's foreign task hold this one of them.
    ForeignDevice(Node, u16),
    ResizeNode(Node, Cpu),
    Cordon(Node),
    /// Relabels a node, so that it is in the one pool or not.
    InPool(Node, bool),
    /// Moves the charge of a running ask to the pools of its node.
    Repool(Ask),
    /// Sets the size of the node's foreign task. Zero removes it.
    Foreign(Node, Cpu),
    /// Sets the GPUs of the node's foreign task, which names none.
    ForeignGpus(Node, Gpu),
    RemoveNode(Node),

    AddApp(App),
    /// So many placeholders of that size. Only for setups: it lets a round make them.
    AddGang(App, u32, Cpu, GangStyle),
    RemoveApp(App),
    Reload(&'static [Limit]),

    AddAsk(App, Ask, Cpu),
    AddGpuAsk(App, Ask, Gpu),
    /// It takes 1 cpu and claims one listed device.
    AddDeviceAsk(App, Ask),
    /// Submits asks of 1 cpu in one call, and so in one block.
    AddAsks(App, &'static [Ask]),
    AddMember(App, Ask, Cpu),
    /// Adds an ask that may preempt all the others.
    AddUrgent(App, Ask, Cpu),
    /// Adds an ask that already runs.
    Recover(App, Ask, Cpu, Node),
    Bind(Ask, Node),
    Resize(Ask, Cpu),
    Cancel(Ask),
    Finish(Ask),
    /// Reads the events, and confirms the release if they ask for it.
    Confirm(Ask),

    /// Takes a snapshot's proposal for the newest ask, or for its gang if it is a placeholder.
    Propose,
    CommitProposal,
    Commit(Ask, Node),
    /// Placeholders start as a gang, and other asks only share the commit.
    CommitAll(&'static [(Ask, Node)]),
    Reserve(Ask, Node),
    Unreserve(Ask),
    ScheduleHold(Node),
    HoldQuota(Ask),
    /// A placeholder, the member that replaces it, and where.
    Swap(Ask, Ask, Node),
    SwapAll(&'static [(Ask, Ask, Node)]),
    Preempt(&'static [Ask]),
    RequestRelease(Ask),
    TimeOut(Ask),
    CancelWaiting(Ask),
    Announce(App, AppState),
    /// Announces `Completing` if the app has no real ask, and sets its timer.
    GoIdle(App),
    /// Fires that timer.
    Complete(App),
    /// A hard gang's timeout.
    Fail(App),

    Advance(u64),
    Round,
    Schedule,
    IsIdle,
    /// Answers with the cpu that a new snapshot shows as used.
    Shown,
    /// Answers with the cpu on a node that preemption would count as there to stay.
    SettledUse(Node),
    /// Reads the events, and answers with the GPUs that this ask was given.
    GpusOf(Ask),
    DevicesOf(Ask),
    /// Reads the events, and answers with the kind of the last one about this ask, app or node.
    Last(&'static str),
}

impl Act {
    /// Whether it announces an app's state. Only a round does, so two of these never meet.
    pub fn moves_an_app(self) -> bool {
        matches!(self, Self::Announce(..) | Self::GoIdle(_) | Self::Complete(_) | Self::Fail(_))
    }

    /// Makes the call, and returns its answer as one word.
    pub fn run(self, world: &World) -> String {
        let engine = &world.engine;
        let (node, app, ask) = (|n| world.node(n), |a| world.app(a), |x| world.ask(x));
        match self {
            Self::AddNode(name, size) => {
                answer(engine.add_node(NodeSpec::new(name, cpu(size))).map(|n| world.keep_node(n)))
            }
            Self::AddGpuNode(name, size) => {
                answer(engine.add_node(NodeSpec::new(name, gpu(size))).map(|n| world.keep_node(n)))
            }
            Self::ListDevices(name) => {
                let mut update = NodeUpdate::default();
                update.devices =
                    Some([0, 1].map(|number| Device::new(number, vec!["any".into()])).into());
                answer(engine.update_node(&node(name), update))
            }
            Self::ForeignDevice(name, number) => {
                let mut task = ForeignSpec::from(cpu(1));
                task.claimed.push(number);
                answer(engine.set_foreign(&node(name), "f", task))
            }
            Self::ResizeNode(name, size) => {
                let mut update = NodeUpdate::default();
                update.capacity = Some(cpu(size));
                answer(engine.update_node(&node(name), update))
            }
            Self::Cordon(name) => {
                let mut update = NodeUpdate::default();
                update.schedulable = Some(false);
                answer(engine.update_node(&node(name), update))
            }
            Self::InPool(name, is_in) => {
                let mut update = NodeUpdate::default();
                update.labels =
                    Some(is_in.then(|| (POOL.into(), POOL.into())).into_iter().collect());
                answer(engine.update_node(&node(name), update))
            }
            Self::Repool(name) => done(|| engine.repool(&ask(name))),
            Self::Foreign(name, 0) => engine.remove_foreign(&node(name), "f").to_string(),
            Self::Foreign(name, size) => answer(engine.set_foreign(&node(name), "f", cpu(size))),
            Self::ForeignGpus(name, size) => {
                answer(engine.set_foreign(&node(name), "f", gpu(size)))
            }
            Self::RemoveNode(name) => engine.remove_node(&node(name)).to_string(),

            Self::AddApp(id) => add_app(world, id, None),
            Self::AddGang(id, members, size, style) => add_gang(world, id, members, size, style),
            Self::RemoveApp(id) => engine.remove_app(&app(id)).to_string(),
            Self::Reload(limits) => answer(engine.reload(config(limits))),

            Self::AddAsk(id, name, size) => add_ask(world, id, name, size, |_| {}),
            Self::AddGpuAsk(id, name, size) => {
                add_ask(world, id, name, 0, |spec| spec.request = gpu(size))
            }
            Self::AddDeviceAsk(id, name) => add_ask(world, id, name, 1, |spec| {
                let wanted =
                    DeviceRequest::new("one", vec![DeviceChoice::new("any", Some(1), "devices")]);
                std::sync::Arc::make_mut(spec.constraints.get_or_insert_default())
                    .devices
                    .push(wanted);
            }),
            Self::AddAsks(id, names) => {
                let specs = Vec::from_iter(names.iter().map(|name| AskSpec::new(*name, cpu(1))));
                let mut added = names.iter().zip(engine.add_asks(&app(id), &specs));
                answer(
                    added.try_for_each(|(name, ask)| {
                        ask.map(|it| world.keep_ask((*name).into(), it))
                    }),
                )
            }
            Self::AddMember(id, name, size) => {
                add_ask(world, id, name, size, |spec| spec.task_group = Some(TASK_GROUP.into()))
            }
            Self::AddUrgent(id, name, size) => {
                add_ask(world, id, name, size, |spec| spec.priority = 1)
            }
            Self::Recover(id, name, size, on) => {
                add_ask(world, id, name, size, |spec| spec.bound_to = Some(on.into()))
            }
            Self::Bind(name, on) => answer(engine.bind_ask(&ask(name), &node(on))),
            Self::Resize(name, size) => answer(engine.resize_ask(&ask(name), cpu(size))),
            Self::Cancel(name) => engine.remove_ask(&world.expect_end_of(name)).to_string(),
            Self::Finish(name) => engine.finish_ask(&world.expect_end_of(name)).to_string(),
            Self::Confirm(name) => match world.last_event(name) {
                "preempting" => engine.confirm_release(&world.expect_end_of(name)).to_string(),
                "release_requested" => engine.confirm_release(&ask(name)).to_string(),
                _ => "unasked".into(),
            },

            Self::Propose => done(|| world.propose()),
            Self::CommitProposal => verdict(engine.commit(&world.proposal())),
            Self::Commit(name, on) => verdict(engine.place(&[(ask(name), node(on))])),
            Self::CommitAll(seats) => {
                verdict(engine.place(&Vec::from_iter(seats.iter().map(|s| (ask(s.0), node(s.1))))))
            }
            Self::Reserve(name, on) => verdict(engine.reserve(&ask(name), &node(on))),
            Self::Unreserve(name) => done(|| engine.unreserve(&ask(name))),
            Self::ScheduleHold(on) => done(|| engine.schedule_hold(&node(on), Time::from_secs(9))),
            Self::HoldQuota(name) => done(|| engine.hold_quota(&ask(name))),
            Self::Swap(old, new, on) => verdict(engine.swap(&[(ask(old), ask(new), node(on))])),
            Self::SwapAll(swaps) => {
                let swaps = swaps.iter().map(|(old, new, on)| (ask(old), ask(new), node(on)));
                verdict(engine.swap(&Vec::from_iter(swaps)))
            }
            Self::Preempt(victims) => {
                verdict(engine.preempt(&Vec::from_iter(victims.iter().copied().map(ask))))
            }
            Self::RequestRelease(name) => verdict(engine.request_release(&ask(name))),
            Self::TimeOut(name) => engine.time_out(&world.expect_end_of(name)).to_string(),
            Self::CancelWaiting(name) => engine.cancel_waiting(&ask(name)).to_string(),
            Self::Announce(id, state) => engine.announce(&app(id), state, None).to_string(),
            Self::GoIdle(id) => {
                let books = app(id).books();
                world.set_timer(books.generation);
                let unless_moved = Some(books.generation);
                (books.real == 0 && engine.announce(&app(id), AppState::Completing, unless_moved))
                    .to_string()
            }
            Self::Complete(id) => engine.complete(&app(id), world.timer()).to_string(),
            Self::Fail(id) => engine.fail(&app(id)).to_string(),

            Self::Advance(to) => done(|| engine.advance_to(Time::from_secs(to))),
            Self::Round => done(|| engine.round()),
            Self::Schedule => done(|| engine.schedule()),
            Self::IsIdle => if engine.is_idle() { "idle" } else { "busy" }.into(),
            Self::Shown => engine
                .snapshot()
                .nodes()
                .map(|node| node.used.get(Resources::CPU))
                .sum::<i64>()
                .to_string(),
            Self::SettledUse(on) => format!("{:?}", engine.settled_use(&node(on))),
            Self::GpusOf(name) => format!("{:?}", world.gpus_of(name)),
            Self::DevicesOf(name) => {
                format!("{:?}", Vec::from_iter(ask(name).devices().iter().map(|pick| pick.number)))
            }
            Self::Last(name) => world.last_event(name).into(),
        }
    }
}

pub fn cpu(amount: Cpu) -> Resources {
    Resources::new().with(Resources::CPU, amount)
}

fn gpu(amount: Gpu) -> Resources {
    Resources::new().with(Resources::GPU, amount)
}

fn add_app(world: &World, id: App, gang: Option<GangSpec>) -> String {
    let mut spec = AppSpec::new(id).in_queue(QUEUE);
    spec.gang = gang;
    answer(world.engine.add_app(spec).map(|app| world.keep_app(app)))
}

fn add_gang(world: &World, id: App, members: u32, size: Cpu, style: GangStyle) -> String {
    let mut gang = GangSpec::new(vec![TaskGroup::new(TASK_GROUP, members, cpu(size))]);
    gang.style = style;
    let added = add_app(world, id, Some(gang));
    world.engine.snapshot();
    for number in 0..members {
        let made = world.engine.ask(id, &format!("placeholder-{TASK_GROUP}-{number}"));
        world.keep_ask(format!("{id}{number}"), made.expect("the round makes placeholders"));
    }
    added
}

fn add_ask(world: &World, id: App, name: Ask, size: Cpu, edit: impl Fn(&mut AskSpec)) -> String {
    let mut spec = AskSpec::new(name, cpu(size));
    edit(&mut spec);
    answer(world.engine.add_ask(&world.app(id), spec).map(|ask| world.keep_ask(name.into(), ask)))
}

fn done<R>(call: impl FnOnce() -> R) -> String {
    call();
    "Ok".into()
}

fn answer(result: Result<(), Error>) -> String {
    result.map_or_else(variant, |()| "Ok".into())
}

fn verdict(result: Result<(), Refusal>) -> String {
    result.map_or_else(variant, |()| "Ok".into())
}

fn variant(error: impl Debug) -> String {
    format!("{error:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}
