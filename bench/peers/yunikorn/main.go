// Command yunikorn plays one benchmark workload against YuniKorn core, through its Go API, and
// prints what happened as JSON. `longshore-bench compare` builds and runs it.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"
)

// outcome is raw, so that the same code makes the figures of both schedulers.
type outcome struct {
	Version string `json:"version"`
	// TimedOut says that asks were still waiting at the time limit.
	TimedOut bool `json:"timed_out"`
	// Nanos runs from the first submission to the last allocation.
	Nanos time.Duration `json:"nanos"`
	// LatencyNanos has an entry for each timed ask that was placed.
	LatencyNanos []time.Duration `json:"latency_nanos"`
	// Used has an entry for each node.
	Used      []size  `json:"used"`
	PeakBytes *uint64 `json:"peak_bytes"`
}

func main() {
	tuned := flag.Bool("tuned", false, "trade features and memory for speed")
	limit := flag.Duration("limit", time.Minute, "stop this long after the first submission")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: yunikorn [-tuned] [-limit DURATION] WORKLOAD.json")
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *tuned, *limit); err != nil {
		fmt.Fprintln(os.Stderr, "yunikorn:", err)
		os.Exit(1)
	}
}

func run(path string, tuned bool, limit time.Duration) error {
	work, err := readWorkload(path)
	if err != nil {
		return err
	}
	shim, err := start(work, tuned)
	if err != nil {
		return err
	}
	result, err := play(shim, work, limit)
	if err != nil {
		return err
	}
	result.Version, result.PeakBytes = coreVersion(), peakBytes()
	return json.NewEncoder(os.Stdout).Encode(result)
}

func coreVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/apache/yunikorn-core" {
				return module.Version
			}
		}
	}
	return "unknown"
}

// peakBytes is the peak resident memory, or nil on a system without Linux's /proc.
func peakBytes() *uint64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var amount uint64
	if _, err := fmt.Sscan(line, &amount); err != nil {
		return nil
	}
	amount *= 1024
	return &amount
}
