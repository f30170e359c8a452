// The parts of /api/v1 that the dashboard reads. Only the type checker sees this file.

export type Amounts = Record<string, number>;

export interface Page<T> {
  total: number;
  offset: number;
  items: T[];
}

export interface Status {
  mode: "live" | "shadow" | "simulation";
  role: "leader" | "standby";
  leader: string | null;
  unready: string | null;
  unhealthy: string | null;
  refusal: string | null;
  warnings: string[];
  scheduling_paused: boolean;
  preemption_paused: boolean;
  audit: { events: number; violations: number; first: string[] } | null;
}

export interface Overview {
  version: string;
  now: number;
  status: Status;
  nodes: number;
  cordoned_nodes: number;
  levels: string[];
  resources: string[];
  /** Added by the page: a standby has passed the request on. */
  isRelayed: boolean;
  capacity: Amounts;
  allocated: Amounts;
  foreign: Amounts;
  apps: Record<"live" | "waiting" | "running" | "completed" | "failed" | "rejected", number>;
  asks: Record<"running" | "pending" | "placeholders", number>;
  placed: number;
  preempted: number;
}

export interface Queue {
  path: string;
  parent: string | null;
  leaf: boolean;
  origin: "configured" | "created" | "draining";
  max: Amounts | null;
  guaranteed: Amounts | null;
  allocated: Amounts;
  pending: Amounts;
  decayed_share: number | null;
  paused: boolean;
  starved: boolean;
  max_applications: number | null;
  running_apps: number;
  waiting_apps: number;
}

export interface App {
  id: string;
  queue: string | null;
  user: string | null;
  state: string;
  gang: boolean;
  submitted: number;
  finished: number | null;
  allocated: Amounts;
  pending: Amounts;
  running_asks: number;
  pending_asks: number;
  waiting: boolean;
  reason: string | null;
  start: string | null;
}

export interface Ask {
  name: string;
  pod: string | null;
  state: "pending" | "running" | "preempting";
  placeholder: boolean;
  request: Amounts;
  app: string;
  node: string | null;
  reason: string | null;
  start: string | null;
}

export interface Party {
  app: string;
  ask: string;
  queue: string;
}

export interface Preemption {
  time: number;
  node: string;
  victim: Party;
  asker: Party | null;
}

export interface ClusterNode {
  name: string;
  schedulable: boolean;
  capacity: Amounts;
  allocated: Amounts;
  foreign: Amounts;
  tasks: number;
  reserved: boolean;
}

export interface Domain {
  path: string[];
  nodes: number;
  capacity: Amounts;
  used: Amounts;
}

export interface Cell {
  first: string;
  last: string;
  nodes: number;
  cordoned: number;
  used: (number | null)[];
}

export interface Heatmap {
  nodes: number;
  nodes_per_cell: number;
  resources: string[];
  cells: Cell[];
}

export interface LoggedEvent {
  event: string;
  app?: string;
  ask?: string;
  name?: string;
  node?: string;
  queue?: string;
  state?: string;
  reason?: string;
  placeholder?: boolean;
  by?: { app: string } | null;
}

export interface Obstacle {
  pod: string;
  reason: string;
}

export interface Finding {
  time: number;
  kind: string;
  pod: string;
  node: string | null;
  for: string | null;
  reason: string;
  open: boolean;
}

export interface Shadow {
  totals: Record<string, number>;
  findings: Finding[];
}

/** Each route's reply. */
export interface Replies {
  overview: Overview;
  queues: Page<Queue>;
  apps: Page<App>;
  app: App;
  asks: Page<Ask>;
  nodes: Page<ClusterNode>;
  heatmap: Heatmap;
  domains: Page<Domain>;
  node: { node: ClusterNode; foreign_pods: Record<string, Amounts> };
  activity: { event: LoggedEvent; times: number; first: number; last: number; is_cut: boolean }[];
  preemptions: Page<Preemption>;
  obstacles: Page<Obstacle>;
  shadow: Shadow;
}
