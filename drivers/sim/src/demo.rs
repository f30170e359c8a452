//! The built-in demo: a busy hour on a shared cluster, written as an ordinary scenario.

use std::fmt::Write;
use std::ops::Range;

use longshore_formats::Source;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

const SEED: u64 = 1;
const MINUTE: u32 = 60;

/// The cpu nodes have 96,000 cores and the GPU nodes 4,000 devices. Each is asked for more.
const CLUSTER: &str = r#"
queues:
  partitions:
    - name: default
      # Under `fair`, notebooks would spread over the GPU nodes that training needs whole.
      nodesortpolicy: {type: binpacking}
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: web
              resources: {guaranteed: {cpu: 40000}}
            - name: data
              resources: {guaranteed: {cpu: 50000}}
              queues:
                - name: etl
                  resources: {guaranteed: {cpu: 35000}}
                - name: adhoc
                  resources: {guaranteed: {cpu: 15000}, max: {cpu: 40000}}
                  properties: {application.sort.policy: fair}
            - name: ml
              queues:
                - name: training
                  resources: {guaranteed: {nvidia.com/gpu: 3400}}
                - name: notebooks
                  resources: {guaranteed: {nvidia.com/gpu: 400}, max: {nvidia.com/gpu: 600}}
steps:
  - {at: 0, addNode: {name: cpu, count: 3000, capacity: {cpu: 32, memory: 128Gi}}}
  - at: 0
    addNode:
      name: gpu
      count: 500
      capacity: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}
      taints: [gpu=true:NoSchedule]
"#;
const ON_GPU_NODES: &str = "tolerations: [{key: gpu, operator: Exists}]";

/// A scenario with 3,500 nodes and five tenants that contend for them. It is the same every time.
pub fn demo() -> Source {
    let mut demo = Demo { text: CLUSTER.into(), random: StdRng::seed_from_u64(SEED) };
    demo.services();
    demo.batch_jobs("etl", 240, 100..500, 5..16);
    demo.batch_jobs("adhoc", 600, 10..150, 1..11);
    demo.training_gangs();
    demo.notebooks();
    demo.rack_failure();
    Source::from_bytes("<demo>", demo.text.into_bytes())
}

struct Demo {
    text: String,
    random: StdRng,
}

impl Demo {
    /// They never end. Half an hour in, traffic peaks, and they claim their guarantee back.
    fn services(&mut self) {
        let peak = 30 * MINUTE + 15;
        for number in 0..40 {
            let (id, count) = (format!("service-{number}"), self.random.random_range(100..200));
            let replicas = "request: {cpu: 4, memory: 8Gi}, resubmit: true";
            self.app(0, &id, "queue: root.web");
            self.asks(0, &id, &format!("name: replica, count: {count}, {replicas}"));
            self.asks(peak, &id, &format!("name: peak, count: 80, runFor: 20m, {replicas}"));
        }
    }

    fn batch_jobs(&mut self, queue: &str, jobs: u32, tasks: Range<u32>, minutes: Range<u32>) {
        for number in 0..jobs {
            let (id, at) = (format!("{queue}-{number}"), self.arrival());
            let count = self.random.random_range(tasks.clone());
            let run_for = self.random.random_range(minutes.clone());
            let (cpu, memory) = self.one_of(&[(2, 8), (4, 8), (4, 16), (8, 32)]);
            self.app(at, &id, &format!("queue: root.data.{queue}"));
            let size = format!("count: {count}, request: {{cpu: {cpu}, memory: {memory}Gi}}");
            let life = format!("runFor: {run_for}m, stopsIn: 10s, resubmit: true");
            self.asks(at, &id, &format!("name: task, {size}, {life}"));
        }
    }

    fn training_gangs(&mut self) {
        let worker = "{cpu: 48, memory: 384Gi, nvidia.com/gpu: 8}";
        for number in 0..220 {
            let (id, at) = (format!("train-{number}"), self.arrival());
            let count = self.one_of(&[1, 2, 2, 4, 4, 8, 16, 32]);
            let run_for = self.random.random_range(10..40);
            let group =
                format!("name: w, minMember: {count}, minResource: {worker}, {ON_GPU_NODES}");
            let gang = format!("style: hard, timeout: never, rigid: true, groups: [{{{group}}}]");
            self.app(at, &id, &format!("queue: root.ml.training, gang: {{{gang}}}"));
            let size = format!("count: {count}, request: {worker}, {ON_GPU_NODES}");
            let life = format!("runFor: {run_for}m, estimate: {}m", run_for * 5 / 4);
            self.asks(at, &id, &format!("name: worker, taskGroup: w, {size}, {life}"));
        }
    }

    /// Most share a GPU with others.
    fn notebooks(&mut self) {
        for number in 0..1200 {
            let (id, at) = (format!("notebook-{number}"), self.arrival());
            let gpu = self.one_of(&[0.25, 0.25, 0.5, 1.0]);
            let run_for = self.random.random_range(10..30);
            self.app(at, &id, "queue: root.ml.notebooks");
            let size = format!("request: {{cpu: 2, memory: 16Gi, nvidia.com/gpu: {gpu}}}");
            self.asks(
                at,
                &id,
                &format!("name: kernel, {size}, {ON_GPU_NODES}, runFor: {run_for}m"),
            );
        }
    }

    fn rack_failure(&mut self) {
        (0..40).for_each(|number| self.step(45 * MINUTE, &format!("removeNode: cpu-{number}")));
    }

    fn app(&mut self, at: u32, id: &str, fields: &str) {
        self.step(at, &format!("addApp: {{id: {id}, {fields}}}"));
    }

    fn asks(&mut self, at: u32, app: &str, fields: &str) {
        self.step(at, &format!("addAsk: {{app: {app}, {fields}}}"));
    }

    fn step(&mut self, at: u32, action: &str) {
        writeln!(self.text, "  - {{at: {at}, {action}}}").expect("a string takes any text");
    }

    /// Jobs are submitted on the minute, for an hour.
    fn arrival(&mut self) -> u32 {
        self.random.random_range(0..60) * MINUTE
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).expect("there is a choice")
    }
}
