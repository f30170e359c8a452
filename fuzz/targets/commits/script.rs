//! Reads any bytes as a list of calls, so that seeds and failing inputs are text.
//!
//! A line is a letter and then one character for each argument. Spaces are skipped, a missing
//! argument is `0`, and one that is too large wraps round. Other lines are comments.

/// Thousandths of a core, bytes of memory and thousandths of a GPU.
pub type Amounts = [i64; 3];

pub const QUEUES: [&str; 5] = ["root.a.x", "root.a.y", "root.b", "root.a", "root"];
const LEAVES: usize = 3;
pub const USERS: [&str; 3] = ["ann", "bob", "cy"];
/// The one group that has limits. Every user but the last is in it.
pub const GROUP: &str = "ml";

/// The model's cost grows with the cube of a script's length.
const CALLS_MAX: usize = 120;

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub capacity: Amounts,
    pub is_east: bool,
    pub is_cordoned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    pub amounts: Amounts,
    pub needs_east: bool,
}

/// Whom a limit within a queue is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Queue,
    EachUser,
    Group,
}

#[derive(Clone, Copy, Debug)]
pub struct Cap {
    pub cpu: Option<i64>,
    pub apps: Option<usize>,
}

/// `node`, `app`, `ask` and `proposal` count all that were ever made, from 0, ended ones included.
#[derive(Debug)]
pub enum Call {
    AddNode { name: usize, machine: Machine },
    UpdateNode { node: usize, machine: Machine },
    SetForeign { node: usize, cpu: i64 },
    RemoveNode { node: usize },
    AddApp { name: usize, leaf: usize, user: usize, gang: Vec<(u32, Request)> },
    RemoveApp { app: usize },
    AddAsk { app: usize, name: usize, request: Request, is_member: bool },
    Bind { ask: usize, node: usize },
    Resize { ask: usize, amounts: Amounts },
    End { ask: usize, finished: bool },
    Propose { ask: usize },
    ProposeOn { ask: usize, node: usize },
    ProposeGang { app: usize },
    Commit { proposal: usize },
    Limit { queue: usize, scope: Scope, cap: Cap },
    Schedule,
}

pub fn calls(script: &[u8]) -> impl Iterator<Item = Call> {
    script.split(|&byte| byte == b'\n').filter_map(call).take(CALLS_MAX)
}

fn call(line: &[u8]) -> Option<Call> {
    let (letter, rest) = line.split_first()?;
    let mut args = Arguments(rest);
    Some(match letter {
        b'n' => Call::AddNode { name: args.below(6), machine: args.machine() },
        b'u' => Call::UpdateNode { node: args.index(), machine: args.machine() },
        b'f' => Call::SetForeign { node: args.index(), cpu: args.cpu() },
        b'N' => Call::RemoveNode { node: args.index() },
        b'a' => Call::AddApp {
            name: args.below(6),
            leaf: args.below(LEAVES),
            user: args.below(USERS.len()),
            gang: (0..2).map_while(|_| args.task_group()).collect(),
        },
        b'A' => Call::RemoveApp { app: args.index() },
        b't' | b'm' => Call::AddAsk {
            app: args.index(),
            name: args.index(),
            request: args.request(),
            is_member: *letter == b'm',
        },
        b'b' => Call::Bind { ask: args.index(), node: args.index() },
        b'r' => Call::Resize { ask: args.index(), amounts: args.request().amounts },
        b'T' | b'F' => Call::End { ask: args.index(), finished: *letter == b'F' },
        b'p' => Call::Propose { ask: args.index() },
        b'o' => Call::ProposeOn { ask: args.index(), node: args.index() },
        b'g' => Call::ProposeGang { app: args.index() },
        b'c' => Call::Commit { proposal: args.index() },
        b'l' => Call::Limit {
            queue: args.below(QUEUES.len()),
            scope: [Scope::Queue, Scope::EachUser, Scope::Group][args.below(3)],
            cap: Cap {
                cpu: Some(args.cpu()).filter(|&cpu| cpu < 9000),
                apps: Some(args.below(4)).filter(|&apps| apps > 0),
            },
        },
        b's' => Call::Schedule,
        _ => return None,
    })
}

struct Arguments<'a>(&'a [u8]);

impl Arguments<'_> {
    fn index(&mut self) -> usize {
        self.0 = self.0.trim_ascii_start();
        self.0.split_off_first().map_or(0, |byte| byte.wrapping_sub(b'0').into())
    }

    fn below(&mut self, bound: usize) -> usize {
        self.index() % bound
    }

    fn cpu(&mut self) -> i64 {
        self.below(10) as i64 * 1000
    }

    /// Cores, memory, GPUs, in the east, cordoned.
    fn machine(&mut self) -> Machine {
        let capacity = [self.cpu(), self.below(10) as i64, self.below(4) as i64 * 1000];
        Machine { capacity, is_east: self.below(2) == 1, is_cordoned: self.below(4) == 1 }
    }

    /// Cores, memory, a choice of GPU, needs the east.
    fn request(&mut self) -> Request {
        let (cpu, memory) = (self.cpu(), self.below(4).max(1) as i64);
        let gpu = [0, 1000, 2000, 300, 500, 700][self.below(6)];
        Request { amounts: [cpu, memory, gpu], needs_east: self.below(4) == 1 }
    }

    /// Members, then a request. A proposal does not show its devices, so gangs take whole ones.
    fn task_group(&mut self) -> Option<(u32, Request)> {
        let (members, mut request) = (self.below(4) as u32, self.request());
        request.amounts[2] -= request.amounts[2] % 1000;
        (members > 0).then_some((members, request))
    }
}
