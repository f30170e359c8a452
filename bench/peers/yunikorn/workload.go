package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/apache/yunikorn-scheduler-interface/lib/go/common"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
)

// workload mirrors the type of that name in bench/src/workload.
type workload struct {
	Nodes      int     `json:"nodes"`
	NodeSize   size    `json:"node_size"`
	Binpacking bool    `json:"binpacking"`
	Queues     []queue `json:"queues"`
	Resident   []app   `json:"resident"`
	Backlog    []app   `json:"backlog"`
	Apps       []app   `json:"apps"`
	Pace       string  `json:"pace"`
}

type queue struct {
	Name       string  `json:"name"`
	Guaranteed *size   `json:"guaranteed"`
	Max        *size   `json:"max"`
	UserMax    *size   `json:"user_max"`
	Children   []queue `json:"children"`
}

type app struct {
	ID       string `json:"id"`
	Queue    string `json:"queue"`
	Asks     []size `json:"asks"`
	User     string `json:"user"`
	Priority int32  `json:"priority"`
}

type size struct {
	Millicores int64 `json:"millicores"`
	Bytes      int64 `json:"bytes"`
}

func readWorkload(path string) (*workload, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var work workload
	if err := json.Unmarshal(text, &work); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &work, nil
}

func countAsks(apps []app) (count int) {
	for _, app := range apps {
		count += len(app.Asks)
	}
	return count
}

func (s size) plus(other size) size {
	return size{s.Millicores + other.Millicores, s.Bytes + other.Bytes}
}

func (s size) resource() *si.Resource {
	return &si.Resource{Resources: map[string]*si.Quantity{
		common.CPU:    {Value: s.Millicores},
		common.Memory: {Value: s.Bytes},
	}}
}

func sizeOf(resource *si.Resource) size {
	amounts := resource.GetResources()
	return size{amounts[common.CPU].GetValue(), amounts[common.Memory].GetValue()}
}

// admittedAsks counts the timed asks that are within their users' limits.
func (work *workload) admittedAsks() (count int) {
	for _, app := range work.Apps {
		most := len(app.Asks)
		for _, leaf := range work.Queues {
			if leaf.UserMax != nil && app.Queue == "root."+leaf.Name {
				most = min(most, int(leaf.UserMax.Millicores/app.Asks[0].Millicores))
			}
		}
		count += most
	}
	return count
}
