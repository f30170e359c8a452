package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
)

// backlogAge lets the core take in a backlog and, if it is so set, back off from it.
const backlogAge = 2 * time.Second

// player submits a workload in the same steps as bench/src/drive does for Longshore.
type player struct {
	*shim
	started, deadline time.Time
	// submitted is by the key of an ask, or by the id of an app for all its asks.
	submitted map[string]time.Time
}

func play(s *shim, work *workload, limit time.Duration) (*outcome, error) {
	paces := map[string]func(*player, *workload) error{
		"burst":      (*player).burst,
		"gangs":      (*player).gangs,
		"one_by_one": (*player).oneByOne,
		"reclaim":    (*player).reclaim,
	}
	pace, known := paces[work.Pace]
	if !known {
		return nil, fmt.Errorf("the pace %q is not supported", work.Pace)
	}
	p := &player{shim: s, submitted: map[string]time.Time{}}
	if err := p.setUp(work); err != nil {
		return nil, fmt.Errorf("setting up: %w", err)
	}
	p.started = time.Now()
	p.deadline = p.started.Add(limit)
	err := pace(p, work)
	if err != nil && !errors.Is(err, errTimeLimit) {
		return nil, err
	}
	return p.sumUp(work, err != nil), nil
}

// setUpDeadline bounds a step that is not timed, so that a stuck core cannot hang the comparison.
func setUpDeadline() time.Time {
	return time.Now().Add(10 * time.Minute)
}

func (p *player) setUp(work *workload) error {
	if len(work.Resident) == 0 {
		return nil
	}
	if err := each(work.Resident, p.submit); err != nil {
		return err
	}
	if err := p.awaitAllocations(setUpDeadline(), countAsks(work.Resident)); err != nil {
		return err
	}
	if work.Pace == "reclaim" {
		return nil
	}
	if err := each(work.Backlog, p.submit); err != nil {
		return err
	}
	if err := each(work.Apps, func(app app) error { return p.addApp(app, false) }); err != nil {
		return err
	}
	apps := len(work.Resident) + len(work.Backlog) + len(work.Apps)
	err := p.await(setUpDeadline(), func() bool { return p.apps == apps })
	time.Sleep(backlogAge)
	return err
}

func (p *player) burst(work *workload) error {
	return p.submitAndAwait(work, countAsks(work.Apps))
}

func (p *player) reclaim(work *workload) error {
	return p.submitAndAwait(work, countAsks(work.Resident)+work.admittedAsks())
}

func (p *player) submitAndAwait(work *workload, allocations int) error {
	err := each(work.Apps, func(app app) error {
		p.submitted[app.ID] = time.Now()
		return p.submit(app)
	})
	if err != nil {
		return err
	}
	return p.awaitAllocations(p.deadline, allocations)
}

func (p *player) gangs(work *workload) error {
	members := countAsks(work.Apps)
	err := each(work.Apps, func(app app) error {
		p.submitted[app.ID] = time.Now()
		return errors.Join(p.addApp(app, true), p.addAsks(gangAsks(app, true)...))
	})
	if err != nil {
		return err
	}
	if err := p.await(p.deadline, func() bool { return p.placeholders == members }); err != nil {
		return err
	}
	err = each(work.Apps, func(app app) error { return p.addAsks(gangAsks(app, false)...) })
	if err != nil {
		return err
	}
	return p.awaitAllocations(p.deadline, members)
}

func (p *player) oneByOne(work *workload) error {
	placed := countAsks(work.Resident)
	return each(work.Apps, func(app app) error {
		return each(asks(app), func(ask *si.Allocation) error {
			p.submitted[ask.AllocationKey] = time.Now()
			if err := p.addAsks(ask); err != nil {
				return err
			}
			placed++
			return p.awaitAllocations(p.deadline, placed)
		})
	})
}

func (p *player) submit(app app) error {
	return errors.Join(p.addApp(app, false), p.addAsks(asks(app)...))
}

func (p *player) awaitAllocations(deadline time.Time, count int) error {
	return p.await(deadline, func() bool { return len(p.allocations) >= count })
}

func (p *player) sumUp(work *workload, timedOut bool) *outcome {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	result := &outcome{TimedOut: timedOut, LatencyNanos: []time.Duration{}}
	used := map[string]size{}
	for _, placed := range p.allocations {
		if !p.evicted[placed.key] {
			used[placed.node] = used[placed.node].plus(placed.size)
		}
		since, isTimed := p.submitted[placed.app]
		if !isTimed {
			since, isTimed = p.submitted[placed.key]
		}
		if isTimed {
			result.LatencyNanos = append(result.LatencyNanos, placed.at.Sub(since))
			result.Nanos = placed.at.Sub(p.started)
		}
	}
	for number := range work.Nodes {
		result.Used = append(result.Used, used[nodeName(number)])
	}
	return result
}

// asks have keys that are unique in the cluster, as the core requires.
func asks(app app) []*si.Allocation {
	all := make([]*si.Allocation, len(app.Asks))
	for number, size := range app.Asks {
		all[number] = &si.Allocation{
			AllocationKey:    fmt.Sprint(app.ID, "-ask-", number),
			ApplicationID:    app.ID,
			PartitionName:    partition,
			ResourcePerAlloc: size.resource(),
			Priority:         app.Priority,
			PreemptionPolicy: &si.PreemptionPolicy{AllowPreemptSelf: true, AllowPreemptOther: true},
		}
	}
	return all
}

func gangAsks(app app, placeholders bool) []*si.Allocation {
	all := asks(app)
	for _, ask := range all {
		ask.TaskGroupName, ask.Placeholder = taskGroup, placeholders
		if placeholders {
			ask.AllocationKey += "-placeholder"
		}
	}
	return all
}

// each stops at the first error.
func each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}
