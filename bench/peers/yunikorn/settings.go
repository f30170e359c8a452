package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/apache/yunikorn-core/pkg/common/configs"
)

// tunedMemoryMax keeps a lazy garbage collector from exhausting the machine on large workloads.
const tunedMemoryMax = 8 << 30

type object = map[string]any

// tuneProcess applies the part of the tuning that must come before the core starts.
func tuneProcess(work *workload) error {
	debug.SetGCPercent(1600)
	debug.SetMemoryLimit(tunedMemoryMax)
	if work.Pace == "reclaim" {
		return nil // A preemptor keeps its room by a reservation.
	}
	return os.Setenv("DISABLE_RESERVATION", "true")
}

func serviceSettings(tuned bool) map[string]string {
	settings := map[string]string{"log.level": "ERROR"}
	if tuned {
		settings[configs.CMEventTrackingEnabled] = "false"
		settings[configs.HealthCheckInterval] = "0s"
	}
	return settings
}

// queuesFile is a queues.yaml, written in the JSON subset of YAML.
func queuesFile(work *workload, tuned bool) (string, error) {
	root := object{"name": "root", "submitacl": "*", "queues": queueConfigs(work.Queues)}
	policy := "fair"
	if work.Binpacking {
		policy = "binpacking"
	}
	config := object{
		"name":           partition,
		"queues":         []object{root},
		"nodesortpolicy": object{"type": policy},
	}
	if work.Pace == "reclaim" {
		// Longshore's clock skips the delay, and the core's cannot.
		root["properties"] = object{configs.PreemptionDelay: "1ms"}
	} else if tuned {
		config["preemption"] = object{"enabled": false}
		// Where asks can be placed, backing off for 30 seconds would only slow the core down.
		if len(work.Backlog) > 0 {
			root["properties"] = object{configs.ApplicationUnschedulableAsksBackoff: "1"}
		}
	}
	text, err := json.Marshal(object{"partitions": []object{config}})
	return string(text), err
}

func queueConfigs(queues []queue) (all []object) {
	for _, queue := range queues {
		var limits []object
		if queue.UserMax != nil {
			limits = []object{{"limit": "each", "users": []string{"*"}, "maxresources": quota(queue.UserMax)}}
		}
		all = append(all, object{
			"limits":    limits,
			"name":      queue.Name,
			"resources": object{"guaranteed": quota(queue.Guaranteed), "max": quota(queue.Max)},
			"queues":    queueConfigs(queue.Children),
		})
	}
	return all
}

func quota(amount *size) object {
	if amount == nil {
		return nil
	}
	return object{"vcore": fmt.Sprint(amount.Millicores, "m"), "memory": fmt.Sprint(amount.Bytes)}
}
