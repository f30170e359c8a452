use rand::prelude::*;

use super::prelude::*;

/// Writes fail, land late and are answered late, watches lag, and the scheduler is killed.
#[test]
fn no_node_is_overfilled_and_all_work_runs_whatever_becomes_of_the_writes() {
    for seed in 0..40 {
        let mut cluster = Cluster::with((0..3).map(|index| node(&format!("n{index}"), 4)));
        cluster.chaos = Some(StdRng::seed_from_u64(seed));
        let mut arrivals =
            Vec::from_iter((0..12).map(|index| pod(&format!("p{index}"), 1 + index % 3)));
        arrivals.extend((0..6).map(|index| member(["a", "b"][index / 3], index as u32 % 3, 3)));
        arrivals.shuffle(cluster.chaos.as_mut().unwrap());
        let is_done = |cluster: &Cluster| {
            cluster.all("Pod").iter().all(|pod| pod["status"]["phase"] == "Succeeded")
        };
        for tick in 0.. {
            assert!(tick < 20_000, "seed {seed}: {:#?}", cluster.monitor().obstacles());
            if cluster.happens(0.3)
                && let Some(pod) = arrivals.pop()
            {
                cluster.put(pod);
            }
            if tick < 300 && cluster.happens(0.02) {
                cluster.restart();
            }
            cluster.tick();
            let mut used = [0; 3];
            for name in cluster.running() {
                let cpu = &cluster.get("Pod", &name)["spec"]["containers"][0]["resources"]["requests"]
                    ["cpu"];
                let at: usize = cluster.node_of(&name).unwrap()[1..].parse().unwrap();
                used[at] += cpu.as_str().unwrap().parse::<u32>().unwrap();
                if !name.starts_with("tg-") && cluster.happens(0.05) {
                    cluster.finish(&name);
                }
            }
            assert!(used.iter().all(|cpu| *cpu <= 4), "seed {seed}: {used:?}");
            if arrivals.is_empty() && is_done(&cluster) {
                break;
            }
        }
    }
}
